#include "store/views/leftovers.hpp"

#include "generated/generate.hpp"
#include "core/names.hpp"
#include "pg/error.hpp"
#include "store/schema/task.hpp"

extern "C" {
#include "commands/comment.h"
#include "storage/bufmgr.h"
}

namespace cdc::store {
namespace {

bool has_pages(Oid relation) {
    return RELKIND_HAS_STORAGE(get_rel_relkind(relation)) &&
           RelationGetNumberOfBlocks(pg::OpenRelation(relation, AccessExclusiveLock)) > 0;
}

bool view_reads(Oid view, Oid table) {
    return !catalog::query(R"(
        SELECT FROM pg_rewrite r JOIN pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
        WHERE r.ev_class = $1 AND d.refclassid = 'pg_class'::regclass AND d.refobjid = $2)",
                           {pg::Reference{view}, pg::Reference{table}})
                .empty();
}

// The view itself goes to the new instance, along with its grants and the views on it. Only the owner may read the
// copy.
void copy_view(Oid view, const QualifiedName& name, const String& subject) {
    const generated::Generating owner(pg::owner_of(view));
    const String query = pg::query("SELECT pg_get_viewdef($1::oid)", {pg::Reference{view}}).front().get<String>(0);
    const Oid copy = generated::create_relation(
        0, "copy", pg::owner_of(view), name,
        sql("CREATE VIEW {name} AS {query}", {{"name", name}, {"query", Sql::trusted(query)}}),
        text("The history that was left of {}", subject));
    catalog::remove_relation(0, copy);
}

} // namespace

Leftovers::Leftovers(catalog::Object task, String stem, const String& instance, Oid owner)
    : task_(std::move(task)), stem_(std::move(stem)), owner_(owner), were_restored_(were_restored(instance)) {
    const Oid current = pg::find_relation(internal_name(task_, stem_, "current"));
    const char* comment = is_unclaimed(current) ? GetComment(current, RelationRelationId, 0) : nullptr;
    if (!were_restored_ && comment != nullptr && text("The open version of each key of {}", instance) == comment) {
        dropped_table_ = current;
    }
}

// Only a restore leaves the pending table behind. Only the view of the change feed is named after the
// instance, and it reads the log table.
bool Leftovers::were_restored(const String& instance) const {
    const Oid pending = pg::find_relation(internal_name(task_, stem_, "pending"));
    return is_unclaimed(pending) && get_rel_relkind(pending) == RELKIND_FOREIGN_TABLE &&
           catalog::query(R"(
        SELECT FROM pg_class log JOIN pg_depend d ON (d.refclassid, d.refobjid) = (log.tableoid, log.oid)
        JOIN pg_rewrite r ON (d.classid, d.objid) = (r.tableoid, r.oid) JOIN pg_class feed ON feed.oid = r.ev_class
        WHERE log.oid = $1 AND feed.relnamespace = 'cdc'::regnamespace AND feed.relname <> $2::name)",
                          {pg::Reference{pg::find_relation(internal_name(task_, stem_, "log"))},
                           generated_name("", instance, "_ct")})
               .empty();
}

// Since a drop, the user may have made views of their own under the names that became free.
Oid Leftovers::find(const QualifiedName& name) const {
    const Oid relation = pg::find_relation(name);
    if (!is_unclaimed(relation)) {
        return InvalidOid;
    }
    const bool is_left = were_restored_ ? !has_pages(relation)
                                        : dropped_table_ != InvalidOid && (get_rel_relkind(relation) != RELKIND_VIEW ||
                                                                           view_reads(relation, dropped_table_));
    return is_left ? relation : InvalidOid;
}

void Leftovers::set_rows_aside(const Vector<QualifiedName>& views, const String& subject) const {
    if (dropped_table_ == InvalidOid) {
        return;
    }
    Strings parts{"current", "prior", "changes", "erasures"};
    for (std::size_t ordinal = pg::columns_of(dropped_table_).size(); ordinal > 0; --ordinal) {
        parts.push_back(text("values_{}", ordinal));
    }
    const auto table_of = [&](const String& part) { return find(internal_name(task_, stem_, part.c_str())); };
    if (std::ranges::none_of(parts, [&](const String& part) { return has_pages(table_of(part)); })) {
        return;
    }
    String stem = stem_ + "_dropped";
    for (int number = 2; pg::find_relation(internal_name(task_, stem, "current")) != InvalidOid; ++number) {
        stem = text("{}_dropped{}", stem_, number);
    }
    QualifiedName kept = internal_name(task_, stem, "current");
    if (const auto view = std::ranges::find_if(views, [&](const auto& name) { return find(name) != InvalidOid; });
        view != views.end()) {
        kept = internal_name(task_, stem, "history");
        generated::require_free_name(kept, "Rename or drop what has that name.");
        copy_view(find(*view), kept, subject);
    }
    Strings tables;
    for (const String& part : parts) {
        if (const Oid table = table_of(part); get_rel_relkind(table) == RELKIND_RELATION) {
            const QualifiedName old_name = pg::name_of(table);
            const QualifiedName name = internal_name(task_, stem, part.c_str());
            generated::run_as_extension(
                sql("ALTER TABLE {table} RENAME TO {name}", {{"table", old_name}, {"name", Identifier{name.name}}}));
            generated::run_as_owner(
                table,
                sql("DROP INDEX IF EXISTS {index}",
                    {{"index", QualifiedName{name.schema, generated_name("", old_name.name, "_null_key_idx")}}}));
            tables.push_back(pg::display_name(table));
        }
    }
    pg::report(NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
               text("the history that was left of {} is kept in {}", subject, kept.display()),
               {.hint = text("To remove it, run DROP TABLE {} CASCADE.", join(tables))});
}

void Leftovers::drop_table(const QualifiedName& name) const {
    if (const Oid table = find(name); table != InvalidOid && !has_pages(table)) {
        generated::drop_relations({{table, 0, {}}}, false);
    }
}

bool Leftovers::is_unclaimed(Oid relation) const {
    return relation != InvalidOid && pg::owner_of(relation) == owner_ && catalog::uses_of(relation).empty();
}

} // namespace cdc::store
