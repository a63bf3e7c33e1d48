#include "store/views/row_security.hpp"

#include "catalog/restore.hpp"
#include "catalog/version.hpp"
#include "pg/error.hpp"
#include "generated/ddl_locks.hpp"
#include "generated/generate.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/misfits.hpp"
#include "store/views/objects.hpp"
#include "store/views/policies.hpp"
#include "catalog/awaited.hpp"
#include "store/schema/stand_ins.hpp"

extern "C" {
#include "commands/policy.h"
#include "utils/rls.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

constexpr const char* store_policy = "pg_cdc";

bool has_store_policy(Oid table) {
    return get_relation_policy_oid(table, store_policy, true) != InvalidOid;
}

bool needs_protection(const catalog::Object& object, Oid source, Oid current_table) {
    if (object.options.has("row_security") && !object.options.flag("row_security")) {
        return false;
    }
    return pg::relation_exists(source)
               ? has_row_security(source) || catalog::awaits(object.id, catalog::Awaited::policies)
               : has_store_policy(current_table);
}

// Policies that the owner has put on the table keep its row security on.
void protect_table(Oid table, bool is_protected) {
    if (has_store_policy(table) == is_protected) {
        return;
    }
    const auto run = [table](const char* pattern) {
        generated::run_as_owner(table,
                                sql(pattern, {{"table", pg::name_of(table)}, {"policy", Identifier{store_policy}}}));
    };
    run(is_protected ? "CREATE POLICY {policy} ON {table} USING (false)" : "DROP POLICY {policy} ON {table}");
    if (is_protected) {
        run("ALTER TABLE {table} ENABLE ROW LEVEL SECURITY");
    } else if (catalog::query("SELECT FROM pg_policy WHERE polrelid = $1", {pg::Reference{table}}).empty()) {
        run("ALTER TABLE {table} DISABLE ROW LEVEL SECURITY");
    }
}

bool is_kept_out(Oid current_table, Oid role) {
    return check_enable_rls(current_table, role, true) == RLS_ENABLED && has_store_policy(current_table);
}

bool views_hide_rows(ObjectId id) {
    const Oid current_table = catalog::find_relation(id, catalog::role::table);
    if (!has_store_policy(current_table)) {
        return false;
    }
    const Visibility visibility(current_table);
    return visibility.condition != nullptr || !visibility.obstacle.empty();
}

String subject_of(Oid current_table) {
    const std::optional<catalog::Object> object =
        catalog::find_object(catalog::find_user(current_table, catalog::role::table));
    return object ? object->display() : pg::display_name(current_table);
}

String way_to_show_all(ObjectId id) {
    return text("To show all rows to every reader, call cdc_alter({}, 'row_security', 'false').",
                quote_literal_cstr(catalog::get_object(id).name.c_str()));
}

[[noreturn]] void refuse_part(Oid role, const String& subject, const String& hint) {
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
             text("row security keeps role \"{}\" from reading all rows of {}", pg::role_name(role), subject),
             {.hint = hint});
}

// The last instant at which the source had the values of row `v`.
Sql held_until(Shown shown) {
    if (shown == Shown::applied_versions || shown == Shown::live_versions) {
        return "CASE WHEN v.hdr__deleted THEN v.hdr__from_timestamp ELSE v.hdr__to_timestamp END";
    }
    return shown == Shown::changes || shown == Shown::audit_rows ? Sql("v.hdr__from_timestamp")
                                                                 : Sql("timestamptz 'infinity'");
}

// The conditions under which a NULL in row `v` stands for another value. Live rows have neither misfits nor gaps, since
// they can't be read until a comparison has replaced both.
Vector<Sql> doubts_about(const Instance& instance, const catalog::StoredColumn& column, const Vector<Gap>& gaps,
                         Shown shown) {
    Vector<Sql> doubts;
    if (shown == Shown::live_rows) {
        return doubts;
    }
    if (!misfit_columns(instance, column).empty()) {
        const Sql row = shown == Shown::current_rows ? Sql("stored") : Sql("v");
        const Sql misfit =
            is_misfit(instance, column, [&](const catalog::StoredColumn& each) { return column_of(row, each.name); });
        doubts.push_back(shown != Shown::current_rows
                             ? misfit
                             : sql("EXISTS (SELECT FROM {table} stored WHERE {same_key} AND {misfit})",
                                   {{"table", pg::name_of(instance.current_table)},
                                    {"same_key", pg::same_key(instance.key(), "stored", "v")},
                                    {"misfit", misfit}}));
    }
    if (std::any_of(gaps.begin(), gaps.end(), [&](const Gap& gap) { return gap.ordinal == column.ordinal; })) {
        const bool is_applied = shown == Shown::current_rows || shown == Shown::applied_versions;
        doubts.push_back(
            sql("{until} OPERATOR(pg_catalog.<=) (SELECT cdc.gap_end({instance}, {ordinal}, {once_applied}))",
                {{"until", held_until(shown)},
                 {"instance", instance.id},
                 {"ordinal", column.ordinal},
                 {"once_applied", is_applied ? Sql("true") : Sql("false")}}));
    }
    return doubts;
}

// The row that a key's last erased change left is the open version, whose NULLs are true ones.
Sql is_erased_in(const Instance& instance, const catalog::StoredColumn& column, Shown shown) {
    if (shown == Shown::audit_rows) {
        return Sql(column.ordinal) + " OPERATOR(pg_catalog.=) ANY (v.hdr__erased)";
    }
    return is_erased(
        instance, column, "v",
        shown != Shown::changes
            ? held_until(shown)
            : Sql("CASE WHEN v.hdr__feed_operation IN (2, 4) THEN v.hdr__to_timestamp ELSE v.hdr__from_timestamp END"));
}

constexpr const char* way_to_see_all =
    "Use a role that has BYPASSRLS, or whose policies on the source are USING (true).";

} // namespace

bool needs_protection(const catalog::Object& object, const Instance& instance) {
    return needs_protection(object, instance.source, instance.current_table);
}

void set_protection(const Instance& instance, bool is_protected) {
    if (!is_protected && !has_store_policy(instance.current_table)) {
        return;
    }
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        const char kind = use.is_generated() ? get_rel_relkind(use.relation) : '\0';
        if (kind == RELKIND_VIEW) {
            generated::run_as_extension(sql(is_protected ? "ALTER VIEW {view} SET (security_barrier)"
                                                         : "ALTER VIEW {view} RESET (security_barrier)",
                                            {{"view", pg::name_of(use.relation)}}));
        } else if (kind == RELKIND_RELATION) {
            protect_table(use.relation, is_protected);
        } else if (kind == RELKIND_FOREIGN_TABLE) {
            CacheInvalidateRelcacheByRelid(use.relation); // their readers are checked when a scan is planned
        }
    }
}

bool has_protection(const Instance& instance) {
    return has_store_policy(instance.current_table);
}

void protect_like_store(const Instance& instance, Oid table) {
    protect_table(table, has_protection(instance));
}

// The audit log has the condition for changes parsed under the reader's search_path, so its names are qualified.
Sql visible_rows(const Instance& instance, const Sql& relation, Shown shown) {
    const Strings names = instance.live_names();
    const Vector<Gap> gaps = gaps_of(instance.id);
    const bool shows_past = shown != Shown::current_rows && shown != Shown::live_rows;
    const Vector<const catalog::StoredColumn*> erased = erased_columns(instance);
    const auto field = [&](const String& name) {
        return shows_past ? without_stand_in(instance, *instance.find_column(name), "v") : column_of("v", name);
    };
    Sql fields = join_each(names, field);
    for (int position = 0; position < static_cast<int>(names.size()); ++position) {
        const catalog::StoredColumn& column = *instance.find_column(names[position]);
        Vector<Sql> is_unknown;
        if (const Vector<Sql> doubts = doubts_about(instance, column, gaps, shown); !doubts.empty()) {
            is_unknown.push_back(sql("pg_catalog.num_nulls({value}) OPERATOR(pg_catalog.=) 1 AND ({doubts})",
                                     {{"value", column_of("v", column.name)}, {"doubts", join(doubts, " OR ")}}));
        }
        if (shows_past && contains(erased, &column)) {
            is_unknown.push_back(is_erased_in(instance, column, shown));
        }
        if (!is_unknown.empty()) {
            fields += ", " + Sql(position) + ", " + join(is_unknown, " OR ");
        }
    }
    return sql("SELECT * FROM {relation} v WHERE cdc.is_visible({table}::pg_catalog.regclass, ROW({fields}))",
               {{"relation", relation}, {"table", Literal{text("{}", instance.current_table)}}, {"fields", fields}});
}

// Before ALTER EXTENSION UPDATE there is no cdc.is_visible(), and the update redefines every view.
void follow_row_security(ObjectId id) {
    if (!catalog::version_conflict().empty()) {
        return;
    }
    const Oid current_table = catalog::find_relation(id, catalog::role::table);
    if (!pg::relation_exists(current_table)) {
        return;
    }
    const Oid source = catalog::find_relation(id, catalog::role::source);
    const bool is_needed = needs_protection(catalog::get_object(id), source, current_table);
    if (catalog::awaits(id, catalog::Awaited::policies) &&
        (!is_needed || (pg::relation_exists(source) && has_row_security(source)))) {
        catalog::end_awaiting(id, catalog::Awaited::policies);
    }
    if (is_needed != has_store_policy(current_table)) {
        generated::lock_relations_for_ddl(id);
        refresh_views(catalog::get_object(id), catalog::get_instance(id));
    } else if (has_store_policy(current_table)) {
        CacheInvalidateRelcacheByRelid(current_table); // the instance may have another source than its plans knew
    }
}

void follow_row_security_of(Oid relation) {
    const Sql readers = R"(
        WITH RECURSIVE readers (relation) AS (
            SELECT $1
            UNION
            SELECT r.ev_class FROM readers JOIN pg_depend d ON d.refobjid = relation JOIN pg_rewrite r ON r.oid = d.objid
            WHERE d.refclassid = 'pg_class'::regclass AND d.classid = 'pg_rewrite'::regclass)
        TABLE readers)";
    for (const pg::Row& row : catalog::query(readers, {pg::Reference{relation}})) {
        if (const ObjectId id = catalog::find_user(row.get<Oid>(0), catalog::role::source); id != 0) {
            follow_row_security(id);
        }
    }
}

// Whoever can read the store itself needs no policy to be let through. A restore makes the views before the policies.
Visibility::Visibility(Oid current_table)
    : instance(catalog::find_user(current_table, catalog::role::table)),
      source(catalog::find_relation(instance, catalog::role::source)) {
    if (!pg::relation_exists(source)) {
        source = InvalidOid;
    }
    if (catalog::is_being_restored()) {
        obstacle = "The database is being restored.";
    } else if (source == InvalidOid) {
        obstacle =
            instance == 0 ? "The table is no longer captured." : "The source has been dropped with its policies.";
    } else if (catalog::awaits(instance, catalog::Awaited::policies) && !has_row_security(source)) {
        obstacle = "The source has replaced a table that had row security, and has none itself.";
    } else if (!restricts_reader(source)) {
        return;
    } else if (get_rel_relkind(source) == RELKIND_VIEW) {
        obstacle = "The source is a view, and the policies are on the tables beneath it.";
    } else {
        has_policies = true;
        condition = select_condition(source);
    }
    if (has_bypassrls_privilege(GetUserId()) || pg::acts_for(pg::owner_of(current_table))) {
        obstacle.clear();
    }
}

bool sees_all_rows(ObjectId id) {
    return !is_kept_out(catalog::find_relation(id, catalog::role::table), GetUserId()) || !views_hide_rows(id);
}

void require_whole_views(ObjectId id) {
    if (views_hide_rows(id)) {
        refuse_part(GetUserId(), catalog::get_object(id).display(), text("{} {}", way_to_see_all, way_to_show_all(id)));
    }
}

void require_whole_source(const Instance& instance) {
    if (views_hide_rows(instance.id) ||
        (restricts_reader(instance.source) &&
         (get_rel_relkind(instance.source) == RELKIND_VIEW || select_condition(instance.source) != nullptr))) {
        refuse_part(GetUserId(), pg::display_name(instance.source), way_to_see_all);
    }
}

void require_store_access(const Instance& instance, Oid role) {
    if (is_kept_out(instance.current_table, role)) {
        refuse_part(role, subject_of(instance.current_table),
                    text("Use the table's owner, or a role that has BYPASSRLS. {}", way_to_show_all(instance.id)));
    }
}

void refuse_reader(Oid current_table, const String& obstacle) {
    const ObjectId id = catalog::find_user(current_table, catalog::role::table);
    pg::fail(
        ERRCODE_INSUFFICIENT_PRIVILEGE,
        text("cannot tell which rows of {} role \"{}\" may see", subject_of(current_table), pg::role_name(GetUserId())),
        {.detail = obstacle,
         .hint = id == 0 ? String("Use the owner of the view, or a role that has BYPASSRLS.")
                         : text("Use a role that has BYPASSRLS. {}", way_to_show_all(id))});
}

} // namespace cdc::store
