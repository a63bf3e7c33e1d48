#include "model/engine/journal.hpp"

#include "catalog/relations.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/engine/table.hpp"

namespace cdc::model {

void keep_journal(const catalog::Object& model, ObjectId reader) {
    catalog::lock_object(model.id);
    catalog::execute(
        "UPDATE cdc.dependencies SET (is_following, first_unread) = (true, 0) WHERE object_id = $1 AND reads_id = $2",
        {reader, model.id});
    if (catalog::find_relation(model.id, journal_role) == InvalidOid) {
        catalog::Object latest = catalog::get_object(model.id);
        const pg::RunAs owner(catalog::owner_of(latest));
        create_journal(Plan(latest));
    }
}

Unread::Unread(ObjectId reader, ObjectId model) : reader_(reader), model_(model) {
    catalog::scan("dependencies", "dependencies_pkey", Int32GetDatum(reader), GetActiveSnapshot(),
                  [&](const pg::Row& row) {
                      if (row.get<int32>(1) == model) {
                          first_batch_ = row.optional<int64>(3);
                      }
                  });
    if (any() && catalog::find_relation(model, journal_role) == InvalidOid) {
        first_batch_ = 0;
    }
}

// Without statistics the planner takes one bound for a third of the table, and would scan the rows that are gone too.
Sql Unread::rows() const {
    return sql("SELECT * FROM {journal} WHERE hdr__batch BETWEEN {first} AND {last}",
               {{"journal", pg::name_of(table_of(catalog::get_object(model_), journal_role))},
                {"first", first_batch_.value_or(PG_INT64_MAX)},
                {"last", int64{PG_INT64_MAX}}});
}

void Unread::mark_read() const {
    if (!any()) {
        return;
    }
    catalog::execute("UPDATE cdc.dependencies SET first_unread = NULL WHERE object_id = $1 AND reads_id = $2",
                     {reader_, model_});
    trim_journal(model_, first_batch_.value_or(0));
}

// Under an old snapshot the rows that were removed before stay in the table, so the index must lead past them.
void trim_journal(ObjectId model, int64 first_batch) {
    const pg::Row needed =
        catalog::query("SELECT min(first_unread) FROM cdc.dependencies WHERE reads_id = $1 AND first_unread > 0",
                       {model})
            .front();
    if (const Oid journal = catalog::find_relation(model, journal_role); journal != InvalidOid) {
        const pg::RunAs owner(pg::owner_of(journal));
        pg::prefer_indexes(owner.settings());
        pg::execute(sql("DELETE FROM {journal} WHERE hdr__batch >= $1 AND hdr__batch < $2",
                        {{"journal", pg::name_of(journal)}}),
                    {first_batch, needed.optional<int64>(0).value_or(PG_INT64_MAX)});
    }
}

Vector<ObjectId> readers_behind(ObjectId model) {
    Vector<ObjectId> readers;
    for (const pg::Row& row : catalog::query(
             "SELECT object_id FROM cdc.dependencies WHERE reads_id = $1 AND first_unread IS NOT NULL ORDER BY 1",
             {model})) {
        readers.push_back(row.get<int32>(0));
    }
    return readers;
}

bool has_unread(ObjectId reader) {
    return !catalog::query("SELECT FROM cdc.dependencies WHERE object_id = $1 AND first_unread IS NOT NULL", {reader})
                .empty();
}

} // namespace cdc::model
