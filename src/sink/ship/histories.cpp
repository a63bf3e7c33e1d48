#include "sink/ship/histories.hpp"

#include "catalog/sink_marks.hpp"
#include "pg/memory.hpp"
#include "sink/ship/changes.hpp"
#include "store/schema/shipped_past.hpp"

extern "C" {
#include "catalog/pg_collation.h"
}

namespace cdc::sink {
namespace {

using catalog::SinkMark;
using Action = SinkMark::Action;

constexpr const char* restated_table = "hdr__restated";
constexpr const char* departed_table = "hdr__departed";

Vector<Part> local_parts(const Shape& shape) {
    return shape.keeps_history() ? Vector<Part>{Part::open, Part::closed} : Vector<Part>{Part::open};
}

// Restating may have removed a key's first versions, as far back as a transform's history is retained.
void cut_histories(const Link& link, const Sql& keys, pg::QueryOptions options) {
    const Shape& shape = link.shape();
    const auto first_in = [&](Part part) {
        return sql("(SELECT min(hdr__from_timestamp) FROM {table} WHERE {same})",
                   {{"table", link.local_table(part)}, {"same", link.has_local_key()}});
    };
    const TimestampTz latest =
        shape.store->is_derived() ? std::max(shape.expired_through, shape.history_began) : DT_NOEND;
    link.send(
        cutting_statements(link),
        sql("SELECT hdr__k.*, least({firsts}, {latest}) FROM {keys} hdr__k",
            {{"firsts", join_each(local_parts(shape), first_in)}, {"latest", time_literal(latest)}, {"keys", keys}}),
        options);
}

int64 replace_histories(const Link& link, const Sql& keys, pg::QueryOptions options) {
    const pg::LocalSettings settings;
    pg::prefer_indexes(settings);
    cut_histories(link, keys, options);
    int64 rows = 0;
    for (const Part part : local_parts(link.shape())) {
        rows += link.copy(part, link.local_rows_of_keys(part, keys), options);
    }
    return rows;
}

// The versions of one removal of partitions, as text.
class Departed {
public:
    Departed(const Link& link, const pg::RowStore& versions, TimestampTz removed_at)
        : link_(link), shape_(link.shape()), options_(versions.as_table(departed_table)),
          rows_(sql("{table} WHERE hdr__removed_at = {time}",
                    {{"table", Identifier{departed_table}}, {"time", time_literal(removed_at)}})) {}

    int64 ship() const {
        link_.send(cutting_statements(link_),
                   sql("SELECT {key}, min(min(hdr__from_timestamp::timestamptz)) OVER (PARTITION BY {typed}) "
                       "FROM {rows} GROUP BY {key}",
                       {{"key", link_.local_key()}, {"typed", comparable_key()}, {"rows", rows_}}),
                   options_);
        int64 rows = 0;
        for (const Part part : local_parts(shape_)) {
            rows += link_.copy(part, versions(part), options_);
        }
        return rows;
    }

    // The keys that the store has again, whose later versions ship() has cut.
    Sql returned_keys() const {
        if (has_built_in_key()) {
            return sql("(SELECT * FROM (SELECT DISTINCT {typed} FROM {rows}) hdr__k ({key}) "
                       "WHERE EXISTS (SELECT FROM {table} WHERE {same} OFFSET 0))",
                       {{"typed", comparable_key()},
                        {"rows", rows_},
                        {"key", link_.local_key()},
                        {"table", link_.local_table(Part::open)},
                        {"same", link_.has_local_key()}});
        }
        return sql("(SELECT {key} FROM {table} WHERE ARRAY[{spellings}] IN (SELECT ARRAY[{key}] FROM {rows}))",
                   {{"key", link_.local_key()},
                    {"table", link_.local_table(Part::open)},
                    {"spellings", spellings_of(shape_)},
                    {"rows", rows_}});
    }

private:
    // The text of another type may no longer be valid input for it.
    bool has_built_in_key() const {
        return std::ranges::all_of(base_key(shape_), [](const pg::Column& column) {
            return column.type.type < FirstGenbkiObjectId && has_same_equality(column.type);
        });
    }

    Sql comparable_key() const {
        const auto typed = [](const pg::Column& column) {
            return Sql(Identifier{column.name}) + "::" + column.type.declaration();
        };
        return has_built_in_key() ? join_each(base_key(shape_), typed) : link_.local_key();
    }

    Sql versions(Part part) const {
        Vector<Sql> columns;
        for (const TargetHeader& header : target_headers(part == Part::closed)) {
            columns.push_back(
                StringView(header.name) == "hdr__mask"
                    ? Sql("CASE WHEN hdr__operation IN ('U', 'u') THEN coalesce(hdr__mask, '')::bytea END")
                    : Sql(Identifier{header.name}));
        }
        for (const SourceColumn& column : shape_.columns) {
            columns.emplace_back(Identifier{column.local.name});
        }
        return sql(
            "SELECT {columns} FROM {rows} AND hdr__to_timestamp IS {closed} NULL",
            {{"columns", join(columns)}, {"rows", rows_}, {"closed", part == Part::closed ? Sql("NOT") : Sql()}});
    }

    const Link& link_;
    const Shape& shape_;
    pg::QueryOptions options_;
    Sql rows_;
};

// Citus can't update a distribution column. A shipment that overlapped the renaming may have brought a row under its
// new label already.
void relabel(const Link& link, Place place, const String& from, const String& to) {
    const Sql is_meant = link.is_own() + " AND " + link.target_column(place) + " = " + Literal{from};
    for (const Part part : link.target_parts()) {
        Strings others{origin_column};
        for (const TargetHeader& header : target_headers(part == Part::closed)) {
            others.emplace_back(header.name);
        }
        for (const Place other : link.layout().places()) {
            if (other != place) {
                others.push_back(link.layout().column(other).name);
            }
        }
        link.connection().execute(sql(R"(
            INSERT INTO {table} ({column}, {others}) SELECT text {label}, {others} FROM {table} t WHERE {is_meant}
            ON CONFLICT DO NOTHING;
            DELETE FROM {table} t WHERE {is_meant})",
                                      {{"table", link.target_table(part)},
                                       {"column", Identifier{link.layout().column(place).name}},
                                       {"others", column_list(others)},
                                       {"label", Literal{to}},
                                       {"is_meant", is_meant}}),
                                  Wait::unbounded);
    }
}

} // namespace

// The restated keys are cut first, since their changes may not fit the versions that the target has.
int64 ship_restated_keys(ObjectId sink, const Link& link, const Sql& is_copied, FunctionRef<int64()> ship_changes) {
    pg::RowStore marked(base_key(link.shape()));
    add_marked_keys(sink, link.shape(), true, marked);
    if (marked.size() == 0) {
        return ship_changes();
    }
    const Sql keys = sql("(SELECT DISTINCT * FROM {marked} WHERE {is_copied})",
                         {{"marked", Identifier{restated_table}}, {"is_copied", is_copied}});
    cut_histories(link, keys, marked.as_table(restated_table));
    const int64 rows = ship_changes();
    return rows + replace_histories(link, keys, marked.as_table(restated_table));
}

// A key may have departed more than once, so the removals go in their order.
int64 ship_departed_versions(ObjectId sink, const Link& link) {
    const pg::ColumnType text_type{TEXTOID, -1, C_COLLATION_OID};
    Vector<pg::Column> columns;
    for (const char* header : store::departed_headers) {
        columns.push_back({header, text_type});
    }
    for (const SourceColumn& column : link.shape().columns) {
        columns.push_back({column.local.name, text_type});
    }
    columns.push_back({"hdr__removed_at", {TIMESTAMPTZOID, -1}});
    pg::RowStore versions(columns);
    Vector<Datum> values(columns.size());
    Vector<bool> nulls(columns.size());
    Set<TimestampTz> removals;
    const MemoryContext lasting = CurrentMemoryContext;
    catalog::take_sink_marks(sink, link.shape().entry.id, Action::departed, GetActiveSnapshot(),
                             [&](const SinkMark& mark) {
                                 for (std::size_t i = 0; i + 1 < columns.size(); ++i) {
                                     nulls[i] = i >= mark.key.size() || !mark.key[i];
                                     values[i] = nulls[i] ? 0 : pg::Value(mark.key[i]).datum;
                                 }
                                 values.back() = TimestampTzGetDatum(mark.until);
                                 versions.add(values.data(), nulls.data());
                                 const pg::InContext scope(lasting);
                                 removals.insert(mark.until);
                             });
    int64 rows = 0;
    for (const TimestampTz removed_at : removals) {
        const Departed departed(link, versions, removed_at);
        rows += departed.ship();
        rows += replace_histories(link, departed.returned_keys(), versions.as_table(departed_table));
    }
    return rows;
}

void relabel_keys(ObjectId sink, const Link& link) {
    struct Renaming {
        Place place;
        String from;
        String to;
    };
    Map<TimestampTz, Renaming> renamings;
    const MemoryContext lasting = CurrentMemoryContext;
    catalog::read_sink_marks(
        sink, link.shape().entry.id, Action::relabel, GetActiveSnapshot(), [&](const SinkMark& mark) {
            const pg::InContext scope(lasting);
            const OriginColumn* column = link.find_shipped(mark.ordinals.at(0) - 1);
            if (column != nullptr && mark.until > column->relabeled_at &&
                link.layout().column(column->place).type.type == TEXTOID) {
                renamings[mark.until] = {column->place, mark.key.at(0).value_or(""), mark.key.at(1).value_or("")};
            }
        });
    for (const auto& [time, each] : renamings) {
        relabel(link, each.place, each.from, each.to);
    }
}

} // namespace cdc::sink
