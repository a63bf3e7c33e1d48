#include "model/declare/leftovers.hpp"

#include "catalog/dependencies.hpp"
#include "generated/generate.hpp"
#include "generated/truncation.hpp"
#include "model/declare/declare.hpp"
#include "model/engine/internal_tables.hpp"
#include "model/engine/journal_writer.hpp"
#include "pg/error.hpp"

extern "C" {
#include "commands/comment.h"
}

namespace cdc::model {
namespace {

String comment_on(Oid relation) {
    const char* comment = GetComment(relation, RelationRelationId, 0);
    return comment == nullptr ? "" : comment;
}

bool is_comment_of_model(StringView comment) {
    return comment.starts_with("pg_cdc: the ") ||
           (comment.starts_with("A ") && comment.find(" that pg_cdc keeps") != StringView::npos);
}

bool is_comment_of_kind(StringView comment, String kind) {
    if (kind == catalog::kind::transform || kind == catalog::kind::check) {
        return comment.starts_with("pg_cdc: the ");
    }
    std::ranges::replace(kind, '_', ' ');
    return comment.starts_with(text("A {} ", kind).view());
}

bool is_unclaimed(Oid relation, Oid owner) {
    return pg::relation_exists(relation) && pg::owner_of(relation) == owner && catalog::uses_of(relation).empty();
}

bool is_internal(const catalog::RelationUse& use) {
    return get_rel_relkind(use.relation) == RELKIND_RELATION && is_internal_role(use.role);
}

void forget_leftover(Oid relation) {
    catalog::execute("DELETE FROM cdc.leftovers WHERE relation = $1", {pg::Reference{relation}});
}

bool holds_rows(const catalog::RelationUse& use) {
    if (get_rel_relkind(use.relation) != RELKIND_RELATION) {
        return false;
    }
    LockRelationOid(use.relation, ShareRowExclusiveLock);
    const pg::RunAs owner(pg::owner_of(use.relation));
    return pg::execute(sql("SELECT FROM {table} LIMIT 1", {{"table", pg::name_of(use.relation)}}), {},
                       {.see = pg::See::latest, .as_table_owner = true}) > 0;
}

// A transform's store is made anew with its transform, so its inputs count instead.
void add_histories(ObjectId object, Set<ObjectId>& seen, Vector<ObjectId>& histories) {
    check_stack_depth();
    for (const ObjectId id : catalog::dependencies_of(object)) {
        const std::optional<catalog::Object> input = catalog::find_object(id);
        if (!input || !seen.insert(id).second) {
            continue;
        }
        if (input->kind == catalog::kind::table && catalog::transform_of(id) == 0) {
            histories.push_back(id);
        }
        add_histories(id, seen, histories);
    }
}

} // namespace

std::optional<Leftovers> Leftovers::at(const QualifiedName& table, const String& kind) {
    const Oid own = pg::find_relation(table);
    if (own == InvalidOid || get_rel_relkind(own) != RELKIND_RELATION || !pg::acts_for(pg::owner_of(own))) {
        return std::nullopt;
    }
    LockRelationOid(own, ShareRowExclusiveLock);
    if (!pg::relation_exists(own) || !catalog::uses_of(own).empty()) {
        return std::nullopt;
    }
    Leftovers found;
    found.relations_.push_back({own, 0, catalog::role::table});
    const String comment = comment_on(own);
    found.is_generated_ = is_comment_of_model(comment);
    found.is_restored_ = generated::is_watched(own);
    if (!found.read_record(object_name(table), kind)) {
        if (!found.is_generated_ && !found.is_restored_) {
            return std::nullopt;
        }
        found.find_tables_beside(object_name(table));
        if (found.is_generated_ && !is_comment_of_kind(comment, kind)) {
            found.refuse("It was made for another kind of model.");
        }
    }
    found.has_rows_ = std::ranges::any_of(found.relations_, holds_rows);
    return found;
}

bool Leftovers::read_record(const String& name, const String& kind) {
    const Vector<pg::Row> rows = catalog::query(R"(
        SELECT l.relation::oid, l.role, own.kind, own.definition,
               own.histories <@ ARRAY(SELECT object_id FROM cdc.objects WHERE object_id = ANY (own.histories))
        FROM cdc.leftovers own JOIN cdc.leftovers l USING (dropped_id)
        WHERE own.relation = $1 AND own.role = 'table' AND own.name = $2 ORDER BY 1)",
                                                {pg::Reference{table()}, name});
    for (const pg::Row& row : rows) {
        const catalog::RelationUse use{row.get<Oid>(0), 0, row.get<String>(1)};
        if (use.relation != table() && is_unclaimed(use.relation, pg::owner_of(table()))) {
            (is_internal(use) ? internal_tables_ : relations_).push_back(use);
        }
    }
    if (rows.empty()) {
        return false;
    }
    if (rows.front().get<String>(2) != kind) {
        refuse("It was made for another kind of model.");
    }
    if (rows.front().get<bool>(4)) {
        definition_.emplace(rows.front().datum(3));
    }
    return true;
}

// Without comments, an aggregate is known by the column that all aggregates have.
void Leftovers::find_tables_beside(const String& name) {
    for (const pg::Row& row : catalog::query(R"(
            SELECT c.oid, k.role, comment IS NULL
            FROM pg_class own JOIN pg_class c USING (relnamespace), obj_description(c.oid, 'pg_class') comment,
                 LATERAL (VALUES ('validity', '^_validity$', 'When each row of ' || $2 || ' '),
                                 ('detail', '^_detail$', 'A fact that pg_cdc keeps'),
                                 ('aggregate', '^_(by_|total)', 'The cells of cube "' || $2 || '" '))
                     k (role, ending, lead)
            WHERE own.oid = $1 AND c.relkind = 'r' AND starts_with(c.relname, own.relname)
              AND substr(c.relname, length(own.relname) + 1) ~ k.ending
              AND coalesce(starts_with(comment, k.lead), k.role <> 'aggregate' OR EXISTS (
                      SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'hdr__sign'))
            ORDER BY c.relname)",
                                             {pg::Reference{table()}, name})) {
        const Oid other = row.get<Oid>(0);
        if (is_unclaimed(other, pg::owner_of(table())) && (!row.get<bool>(2) || generated::is_watched(other))) {
            relations_.push_back({other, 0, row.get<String>(1)});
        }
    }
}

void Leftovers::require_computable() const {
    if (has_rows_ && !definition_) {
        refuse("It has rows from a history that pg_cdc no longer has, so they could not be computed again.");
    }
}

void Leftovers::require_fit(Oid table, const Strings& columns) const {
    for (const pg::Column& column : pg::columns_of(table)) {
        if (column.not_null && !column.has_default && !contains(columns, column.name)) {
            refuse(text("It was made for another definition, which has column \"{}\".", column.name));
        }
    }
}

void Leftovers::refuse(const String& reason) const {
    Strings tables;
    for (const catalog::RelationUse& use : relations_) {
        if (get_rel_relkind(use.relation) == RELKIND_RELATION) {
            tables.push_back(object_name(pg::name_of(use.relation)));
        }
    }
    pg::fail(ERRCODE_DUPLICATE_TABLE, text("table {} is left of an earlier model", pg::name_of(table()).display()),
             {.detail = reason,
              .hint = text("To keep its rows, declare the model under another name. To remove them, along with the "
                           "views on them, run DROP TABLE {} CASCADE.",
                           join(tables))});
}

// The internal tables mean nothing without the definition and the history that filled them.
void Leftovers::give_to(ObjectId model) const {
    const auto give = [&](const catalog::RelationUse& use) {
        forget_leftover(use.relation);
        catalog::add_relation(model, use.role, use.relation);
        generated::watch_truncation(use.relation);
    };
    std::ranges::for_each(relations_, give);
    std::ranges::for_each(internal_tables_, give);
    if (!definition_) {
        drop_internal_tables(model, false);
    }
}

void Leftovers::give_view(ObjectId model, StringView role, const QualifiedName& name, const String& comment) const {
    const Oid view = pg::find_relation(name);
    if (catalog::find_relation(model, role) == InvalidOid && is_unclaimed(view, pg::owner_of(table())) &&
        get_rel_relkind(view) == RELKIND_VIEW && (is_restored_ || comment_on(view) == comment)) {
        catalog::add_relation(model, role, view);
    }
}

void note_leftovers(const catalog::Object& model) {
    const std::optional<catalog::Object> latest = catalog::find_object(model.id);
    if (!latest) {
        return;
    }
    // Other internal tables stay: they hold what expired history can't give again, such as the times of milestones.
    if (model.kind == catalog::kind::cube) {
        drop_internal_tables(model.id, false);
    } else if (const Oid journal = catalog::find_relation(model.id, journal_role); journal != InvalidOid) {
        generated::drop_relations({{journal, model.id, journal_role}}, false);
    }
    Set<ObjectId> seen;
    Vector<ObjectId> histories;
    add_histories(model.id, seen, histories);
    Strings ids;
    std::ranges::transform(histories, std::back_inserter(ids), [](ObjectId id) { return text("{}", id); });
    catalog::execute("DELETE FROM cdc.leftovers WHERE relation IN (SELECT relation FROM cdc.relations WHERE "
                     "object_id = $1 AND role <> 'partition')",
                     {model.id});
    catalog::execute(R"(
        INSERT INTO cdc.leftovers
        SELECT r.relation, o.object_id, r.role, o.name, o.kind, CASE r.role WHEN 'table' THEN o.options END, $2::int[]
        FROM cdc.objects o JOIN cdc.relations r USING (object_id) WHERE object_id = $1 AND r.role <> 'partition')",
                     {model.id, ids});
}

void forget_dropped_leftovers() {
    if (!catalog::has_column("leftovers", "relation")) {
        return;
    }
    for (const pg::Row& row : catalog::query(R"(
            SELECT l.relation::oid, l.role FROM pg_event_trigger_dropped_objects() d
            JOIN cdc.leftovers gone ON gone.relation = d.objid::regclass
            JOIN cdc.leftovers l ON l.dropped_id = gone.dropped_id AND (l.relation = gone.relation OR gone.role = 'table')
            WHERE d.classid = 'pg_class'::regclass AND d.objsubid = 0)")) {
        const catalog::RelationUse use{row.get<Oid>(0), 0, row.get<String>(1)};
        forget_leftover(use.relation);
        if (is_internal(use) && pg::acts_for(pg::owner_of(use.relation)) && catalog::uses_of(use.relation).empty()) {
            pg::attempt([&] { generated::drop_relations({use}, false); });
        }
    }
}

} // namespace cdc::model
