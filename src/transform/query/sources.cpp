#include "transform/query/sources.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/expression.hpp"
#include "store/lifecycle/enable.hpp"
#include "store/views/objects.hpp"

extern "C" {
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "utils/ruleutils.h"
}

namespace cdc::transform {
namespace {

[[noreturn]] void refuse(Oid relation, const String& reason, const String& hint = {}) {
    pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("a transform cannot read {}: {}", pg::display_name(relation), reason),
             {.hint = hint});
}

Source generated_source(const catalog::RelationUse& use) {
    const catalog::Object object = catalog::get_object(use.object);
    if (object.is_transform() && use.role == catalog::role::table) {
        refuse(use.relation, "it keeps no history", "Declare it with history => true.");
    }
    if (object.kind == "hub" || object.kind == "link" || object.kind == "satellite") {
        if (use.role != "current") {
            refuse(use.relation, text("it belongs to {}", object.display()), "Read its _current view.");
        }
        return {Source::input, object};
    }
    if (object.kind == catalog::kind::table &&
        (use.role == store::role::current_view || use.role == store::role::live_view)) {
        if (const Oid table = catalog::get_instance(object.id).source; table != InvalidOid) {
            return {.kind = Source::part, .whole = table};
        }
    }
    refuse(use.relation, text("it belongs to {}", object.display()),
           "Read captured tables, other transforms, the vault's _current views, or views over these.");
}

// Only bounds that stay as they are can be written into the query.
std::optional<Source> partition_source(Oid partition) {
    bool is_default = false;
    for (Oid table = partition; get_rel_relispartition(table);) {
        const Oid parent = get_partition_parent(table, true);
        is_default |= get_default_partition_oid(parent) == table;
        table = parent;
        if (catalog::find_user(table, catalog::role::source) == 0) {
            continue;
        }
        const pg::LocalSettings settings;
        pg::pin_syntax(settings);
        const char* bounds = is_default ? "" : pg_get_partconstrdef_string(partition, pstrdup("t"));
        if (is_default || StringView(bounds).find("satisfies_hash_partition(") != StringView::npos) {
            refuse(partition, "it is a default or a hash partition",
                   text("Read {} with a condition.", pg::display_name(table)));
        }
        return Source{.kind = Source::part, .whole = table, .condition = Sql::trusted(bounds)};
    }
    return std::nullopt;
}

} // namespace

Source source_of(Oid relation, bool is_only, bool may_enable) {
    const char kind = get_rel_relkind(relation);
    if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 text("a transform cannot read temporary relation \"{}\"", get_rel_name(relation)));
    }
    if (relation < FirstNormalObjectId || pg::name_of(relation).schema == catalog::schema) {
        refuse(relation, "it is part of a catalog");
    }
    if (is_only && kind == RELKIND_PARTITIONED_TABLE) {
        return {.kind = Source::part, .whole = relation, .condition = "false"};
    }
    if (!is_only && kind == RELKIND_RELATION && find_inheritance_children(relation, NoLock) != NIL) {
        refuse(relation, "other tables inherit from it", "Read each table with ONLY, and join them by UNION ALL.");
    }
    if (const ObjectId id = catalog::find_user(relation, catalog::role::source); id != 0) {
        return {Source::input, catalog::get_object(id)};
    }
    for (const catalog::RelationUse& use : catalog::uses_of(relation)) {
        if (use.is_generated()) {
            return generated_source(use);
        }
    }
    if (kind == RELKIND_VIEW) {
        return {Source::view};
    }
    if (const std::optional<Source> partition = partition_source(relation)) {
        return *partition;
    }
    if (!may_enable) {
        refuse(relation, "it is not captured");
    }
    return {Source::input, store::ensure_captured(relation)};
}

} // namespace cdc::transform
