#include "control/ddl/succession.hpp"

#include "catalog/relations.hpp"
#include "generated/ddl_locks.hpp"
#include "pg/error.hpp"
#include "store/ddl/key_change.hpp"
#include "store/ddl/takeover.hpp"
#include "store/lifecycle/disable.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/following.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/schema/source.hpp"

namespace cdc::control {
namespace {

// An instance whose source once had the name that a table has now.
struct Claim {
    ObjectId instance;
    Oid table;
    bool follows_primary;
    const VacatedName* vacated; // null if an earlier transaction left the name
};

// Whether the names that captured tables leave in a schema wait for later transactions, and whether a table may take
// such a name.
bool keeps_names(const String& schema) {
    return store::is_followed_schema(get_namespace_oid(schema.c_str(), true));
}

bool takes_names_later(Oid table) {
    return store::is_followed_table(table) && (store::is_captured(table) || !store::reason_left_uncaptured(table));
}

bool had_primary_key(const DdlNotes& notes, ObjectId instance) {
    const auto found = notes.had_primary.find(instance);
    return found == notes.had_primary.end() || found->second;
}

// An instance that a user has disabled stays so. One whose source was dropped, or could no longer be captured, waits
// for another.
bool can_move(ObjectId id) {
    const Oid source = catalog::find_relation(id, catalog::role::source);
    return catalog::find_object(id) && store::method_of(id).can_compare() &&
           (catalog::instance_state(id).enabled || source == InvalidOid || store::is_interrupted(source));
}

// A table that was captured under this very name keeps its instance.
bool is_free(const DdlNotes& notes, Oid table) {
    const ObjectId holder = catalog::find_user(table, catalog::role::source);
    const VacatedName* left = notes.first_vacated(holder);
    return holder == 0 ||
           (left != nullptr ? left->name != pg::name_of(table) : !catalog::instance_state(holder).enabled);
}

void add_claims_of_transaction(const DdlNotes& notes, Vector<Claim>& claims) {
    for (const VacatedName& left : notes.vacated) {
        const Oid table = pg::find_relation(left.name);
        if (&left != notes.first_vacated(left.instance) || !notes.tables.contains(table)) {
            continue;
        }
        const auto last = std::find_if(notes.vacated.rbegin(), notes.vacated.rend(), [&](const VacatedName& each) {
            return each.instance == left.instance && each.name == left.name;
        });
        claims.push_back({left.instance, table, had_primary_key(notes, left.instance), &*last});
    }
}

void add_earlier_claims(const DdlNotes& notes, Vector<Claim>& claims) {
    for (const Oid table : notes.tables) {
        const std::optional<QualifiedName> name = pg::find_name(table);
        const ObjectId holder = catalog::find_user(table, catalog::role::source);
        if (!name || (holder != 0 && notes.first_vacated(holder) == nullptr)) {
            continue;
        }
        for (const pg::Row& row : catalog::query(R"(
                SELECT object_id, had_primary_key, awaits_key FROM cdc.former_names
                WHERE schema_name = $1 AND table_name = $2 ORDER BY object_id DESC)",
                                                 {name->schema, name->name})) {
            if (row.get<bool>(2) || takes_names_later(table)) {
                claims.push_back({row.get<int32>(0), table, row.get<bool>(1), nullptr});
            }
        }
    }
}

// All claims are judged before the first move, since two instances may be about to trade tables.
Vector<Claim> claims_in(const DdlNotes& notes) {
    Vector<Claim> claims;
    add_claims_of_transaction(notes, claims);
    add_earlier_claims(notes, claims);
    const auto is_void = [&](const Claim& claim) {
        return !can_move(claim.instance) || !is_free(notes, claim.table) ||
               catalog::find_relation(claim.instance, catalog::role::source) == claim.table;
    };
    claims.erase(std::remove_if(claims.begin(), claims.end(), is_void), claims.end());
    return claims;
}

bool lacks_only_constraints(const catalog::Instance& instance, Oid table) {
    const Strings key = instance.key_names();
    return pg::owner_of(table) == instance.owner() && pg::primary_key_of(table).columns.empty() &&
           contains(std::array{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE}, get_rel_relkind(table)) &&
           std::all_of(key.begin(), key.end(), [&](const String& name) { return get_attnum(table, name.c_str()) > 0; });
}

// Refuses a table that is not the instance's to capture.
Strings successors_key(const Claim& claim) {
    const catalog::Instance instance = catalog::get_instance(claim.instance);
    if (pg::owner_of(claim.table) != instance.owner()) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, "it has another owner");
    }
    std::optional<Strings> key = store::key_for(instance, claim.table, claim.follows_primary);
    if (!key && lacks_only_constraints(instance, claim.table)) {
        pg::fail(ERRCODE_INVALID_TABLE_DEFINITION, "it has no key",
                 {.hint = text("Capture moves once the table has the primary key ({}).", join(instance.key_names()))});
    }
    const auto is_captured = [&](const String& name) {
        return !contains(instance.excluded_columns, name) &&
               (instance.captures_new_columns || instance.find_column(name) != nullptr);
    };
    if (!key || !store::keys_are_related(*key, instance.key_names()) ||
        !std::all_of(key->begin(), key->end(), is_captured)) {
        pg::fail(ERRCODE_INVALID_TABLE_DEFINITION, text("its key is not ({})", join(instance.key_names())),
                 {.hint = "Enable it under another capture_instance and view_name."});
    }
    store::method_of(instance).check_key(claim.table, *key, {}, InvalidOid);
    return std::move(*key);
}

// The columns that a displaced instance excluded stay excluded, unless the moving instance stores them already.
void inherit_exclusions(ObjectId id, const Strings& names) {
    catalog::Instance instance = catalog::get_instance(id);
    const auto is_new = [&](const String& name) {
        return instance.find_column(name) == nullptr && !contains(instance.excluded_columns, name);
    };
    if (std::any_of(names.begin(), names.end(), is_new)) {
        generated::lock_object_for_ddl(id);
        instance = catalog::get_instance(id);
        std::copy_if(names.begin(), names.end(), std::back_inserter(instance.excluded_columns), is_new);
        catalog::save_instance(instance);
    }
}

// The instance that has captured the table under another name ends, and keeps its history.
void displace_holder(const Claim& claim) {
    if (const ObjectId holder = catalog::find_user(claim.table, catalog::role::source); holder != 0) {
        inherit_exclusions(claim.instance, catalog::get_instance(holder).excluded_columns);
        store::stop_capture(holder);
        catalog::remove_relation(holder, claim.table);
        catalog::execute("INSERT INTO cdc.displaced VALUES ($1, $2) ON CONFLICT DO NOTHING", {claim.instance, holder});
    }
}

// A followed schema would capture the old table anew with just the schema's own exclusions.
void keep_private(const catalog::Instance& instance) {
    const std::optional<store::FollowedSchema> schema = store::find_followed_schema(get_rel_namespace(instance.source));
    const auto would_show = [&](const pg::Column& column) {
        return instance.find_column(column.name) == nullptr && !contains(schema->options.excluded_columns, column.name);
    };
    if (schema && std::ranges::any_of(pg::columns_of(instance.source), would_show)) {
        store::leave_uncaptured(instance.source, "it was replaced, and had columns that were not captured");
    }
}

// Changes to the old table after its renaming are discarded, since they were never visible under the old name.
void move_capture(const Claim& claim) {
    LockRelationOid(claim.table, AccessShareLock);
    const Strings key = successors_key(claim);
    const catalog::Instance instance = catalog::get_instance(claim.instance);
    if (claim.vacated != nullptr) {
        store::discard_own_changes(instance, claim.vacated->last_change);
    }
    if (pg::relation_exists(instance.source)) {
        keep_private(instance);
    }
    displace_holder(claim);
    store::take_over(claim.instance, claim.table, key);
    store::clear_skip(claim.table);
    forget_former_names(claim.instance);
}

bool try_to_move(const Claim& claim) {
    const String subject = catalog::get_object(claim.instance).display();
    const ErrorData* error = pg::attempt([&] { move_capture(claim); });
    if (error == nullptr) {
        pg::report(NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
                   text("{} has moved to the new table {}", subject, pg::display_name(claim.table)));
    } else if (claim.vacated != nullptr || error->sqlerrcode != ERRCODE_INVALID_TABLE_DEFINITION) {
        pg::report(
            WARNING, error->sqlerrcode,
            text("{} does not move to the new table {}: {}", subject, pg::display_name(claim.table), error->message),
            {.hint = error->hint == nullptr ? "" : error->hint});
    }
    return error == nullptr;
}

Moves settle_claims(const Vector<Claim>& claims) {
    Moves moves;
    Set<Oid> taken;
    Set<ObjectId> displaced;
    for (const Claim& claim : claims) {
        const Oid old_source = catalog::find_relation(claim.instance, catalog::role::source);
        const ObjectId holder = catalog::find_user(claim.table, catalog::role::source);
        const bool is_held = catalog::instance_state(holder).enabled;
        if (moves.instances.contains(claim.instance) || taken.contains(claim.table) || !try_to_move(claim)) {
            continue;
        }
        moves.instances.insert(claim.instance);
        taken.insert(claim.table);
        (claim.vacated != nullptr ? moves.left_behind : moves.released).insert(old_source);
        if (is_held) {
            displaced.insert(holder);
        }
    }
    for (const ObjectId id : displaced) {
        if (!moves.instances.contains(id)) {
            pg::report(NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
                       text("{} has ended, because its table has taken the name of another captured table",
                            catalog::get_object(id).display()));
        }
    }
    return moves;
}

bool is_back_under_former_name(ObjectId id, const QualifiedName& name) {
    return !catalog::query("SELECT FROM cdc.former_names WHERE schema_name = $1 AND table_name = $2 AND object_id = $3",
                           {name.schema, name.name, id})
                .empty();
}

} // namespace

Moves move_to_successors(const DdlNotes& notes) {
    return settle_claims(claims_in(notes));
}

void move_to_successor(const DdlNotes& notes, Oid table, const std::optional<String>& instance_name) {
    const Vector<Claim> claims = claims_in(notes);
    const auto is_asked_for = [&](const Claim& claim) {
        const String name = catalog::get_object(claim.instance).name;
        return claim.table == table && instance_name.value_or(name) == name;
    };
    Vector<Claim> chosen;
    std::copy_if(claims.begin(), claims.end(), std::back_inserter(chosen), is_asked_for);
    settle_claims(chosen);
}

void keep_former_names(const DdlNotes& notes, const Moves& moves) {
    for (const VacatedName& left : notes.vacated) {
        if (&left != notes.first_vacated(left.instance) || moves.instances.contains(left.instance) ||
            !can_move(left.instance)) {
            continue;
        }
        const catalog::Instance instance = catalog::get_instance(left.instance);
        if (const std::optional<QualifiedName> name = pg::find_name(instance.source);
            name && (*name == left.name || is_back_under_former_name(instance.id, *name))) {
            if (*name != left.name) {
                forget_former_names(instance.id);
            }
            continue;
        }
        const Oid taker = pg::find_relation(left.name);
        const bool awaits_key = notes.tables.contains(taker) && lacks_only_constraints(instance, taker);
        if (awaits_key || keeps_names(left.name.schema)) {
            catalog::execute(
                "INSERT INTO cdc.former_names VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                {left.name.schema, left.name.name, instance.id, had_primary_key(notes, instance.id), awaits_key});
        }
    }
}

// The table is missing before ALTER EXTENSION UPDATE.
void forget_former_names(ObjectId instance) {
    if (catalog::has_column("former_names", "object_id")) {
        catalog::execute("DELETE FROM cdc.former_names WHERE object_id = $1", {instance});
    }
}

} // namespace cdc::control
