#include "sink/ship/changes.hpp"

#include "catalog/sink_marks.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::sink {
namespace {

using Action = catalog::SinkMark::Action;

constexpr const char* keys_table = "hdr__keys";

Sql absent_keys(const Link& link, const Sql& keys) {
    return sql("SELECT * FROM {keys} hdr__k WHERE NOT EXISTS (SELECT FROM {table} WHERE {same} OFFSET 0)",
               {{"keys", keys}, {"table", link.local_table(Part::open)}, {"same", link.has_local_key()}});
}

bool has_exact_key(const Shape& shape) {
    return std::ranges::all_of(shape.key_columns(), has_same_equality, &pg::Column::type);
}

// The target takes 'Ann' and 'ann' for two keys, even where they are one here.
void remove_other_spellings(const Link& link, capture::Range range, const Sql& closed, pg::QueryOptions options) {
    const Sql spellings = spellings_of(link.shape());
    link.send({link.delete_by_key()},
              sql("SELECT {spellings} FROM {log} WHERE hdr__lsn > {after} AND hdr__lsn <= {through} {closed}",
                  {{"spellings", spellings},
                   {"log", pg::name_of(link.shape().store->log_table)},
                   {"after", range.after},
                   {"through", range.through},
                   {"closed", closed.empty() ? closed : "UNION SELECT " + spellings + " FROM (" + closed + ") v"}}),
              options);
}

bool is_citext(const pg::Column& column) {
    const StringView name = format_type_be_qualified(column.type.base().type);
    return name.ends_with(".citext");
}

// Rows that have expired here may have the value in another spelling, or in a column that has been set aside.
Sql has_marked_key(const Link& link, const catalog::SinkMark& mark) {
    Sql condition = link.is_own();
    for (std::size_t i = 0; i < mark.key.size(); ++i) {
        const OriginColumn& column = link.shipped(mark.key_ordinals.at(i) - 1);
        const std::optional<String>& value = mark.key[i];
        Sql matches = value ? link.has_value(column.place, Sql(Literal{*value}) + "::" + link.target_type(column.place))
                            : link.target_column(column.place) + " IS NULL";
        if (value && link.shape().has_lost_rows && is_citext(link.shape().columns[mark.key_ordinals[i] - 1].local)) {
            matches += " OR lower(" + link.target_column(column.place) + ") = lower(" + Literal{*value} + ")";
        }
        for (const Place former : column.former_places) {
            if (value && !link.layout().column(former).name.empty()) {
                matches += " OR " + link.target_column(column.place) + " IS NULL AND " + link.target_column(former) +
                           "::text = " + Literal{*value};
            }
        }
        condition += " AND (" + matches + ")";
    }
    return condition;
}

Sql blanking(const Link& link, const catalog::SinkMark& mark, Part part) {
    Vector<Sql> assignments;
    Vector<Sql> values;
    for (const int32 ordinal : mark.ordinals) {
        const OriginColumn& column = link.shipped(ordinal - 1);
        Vector<Place> places = column.former_places;
        places.push_back(column.place);
        for (const String& name : link.layout().names(places)) {
            if (!name.empty()) {
                assignments.push_back(Sql(Identifier{name}) + " = NULL");
                values.push_back(column_of("t", name) + " IS NOT NULL");
            }
        }
    }
    return sql("UPDATE {table} t SET {assignments} WHERE {has_key} AND {has_ended} AND ({has_value})",
               {{"table", link.target_table(part)},
                {"assignments", join(assignments)},
                {"has_key", has_marked_key(link, mark)},
                {"has_ended", (part == Part::open ? Sql("t.hdr__from_timestamp < ") : Sql("t.hdr__to_timestamp <= ")) +
                                  time_literal(mark.until)},
                {"has_value", join(values, " OR ")}});
}

} // namespace

Vector<pg::Column> base_key(const Shape& shape) {
    Vector<pg::Column> key = shape.key_columns();
    for (pg::Column& column : key) {
        column = {.name = column.name, .type = column.type.base()};
    }
    return key;
}

Sql spellings_of(const Shape& shape) {
    return join_each(shape.key_columns(), [](const pg::Column& column) {
        return sql(R"(CASE WHEN num_nulls({name}) = 0 THEN concat({name}) COLLATE "C" END)",
                   {{"name", Identifier{column.name}}});
    });
}

Sql changed_keys(const Shape& shape, capture::Range range) {
    const Vector<pg::Column> key = base_key(shape);
    const Sql names = join_each(key, [](const pg::Column& column) { return Sql(Identifier{column.name}); });
    return sql(R"(
        SELECT DISTINCT {names} FROM cdc.changed_keys({store}, {after}, {through}) c ({key}, hdr__since timestamptz)
        ORDER BY {names})",
               {{"names", names},
                {"store", shape.store->id},
                {"after", range.after},
                {"through", range.through},
                {"key", join_each(key, [](const pg::Column& column) { return column.declaration(); })}});
}

void add_marked_keys(ObjectId sink, const Shape& shape, bool takes_marks, pg::RowStore& keys) {
    const Vector<pg::Column> key = base_key(shape);
    Vector<Datum> values(key.size());
    Vector<bool> nulls(key.size());
    (takes_marks ? catalog::take_sink_marks : catalog::read_sink_marks)(
        sink, shape.entry.id, Action::changed, GetActiveSnapshot(), [&](const catalog::SinkMark& mark) {
            for (std::size_t i = 0; i < key.size(); ++i) {
                const std::optional<String>& part = mark.key.at(i);
                nulls[i] = !part;
                values[i] = part ? pg::from_text(key[i].type.type, *part) : 0;
            }
            keys.add(values.data(), nulls.data());
        });
}

Vector<Sql> cutting_statements(const Link& link) {
    Vector<Sql> types = link.key_types();
    types.emplace_back("timestamptz");
    Strings shared{origin_column};
    for (const TargetHeader& header : target_headers(false)) {
        if (StringView(header.name) != "hdr__inserted_timestamp") {
            shared.emplace_back(header.name);
        }
    }
    const Strings columns = link.layout().names(link.layout().places());
    shared.insert(shared.end(), columns.begin(), columns.end());
    const auto statement = [&](StringView pattern) {
        return sql(pattern, {{"current", link.target_table(Part::open)},
                             {"prior", link.target_table(Part::closed)},
                             {"batch", batch_rows(types)},
                             {"has_key", link.has_batch_key()},
                             {"instant", batch_column(types.size() - 1)},
                             {"columns", column_list(shared)},
                             {"values", column_list(shared, "t")}});
    };
    Vector<Sql> statements;
    if (link.shape().keeps_history()) {
        statements = {
            statement("DELETE FROM {prior} t USING {batch} WHERE {has_key} AND t.hdr__from_timestamp >= {instant}"),
            statement(R"(
                UPDATE {prior} t SET hdr__to_timestamp = {instant} FROM {batch}
                WHERE {has_key} AND t.hdr__to_timestamp > {instant})"),
            statement(R"(
                INSERT INTO {prior} ({columns}, hdr__to_timestamp, hdr__was_current_to_timestamp)
                SELECT {values}, {instant}, {instant} FROM {current} t, {batch}
                WHERE {has_key} AND t.hdr__from_timestamp < {instant})")};
    }
    statements.push_back(statement("DELETE FROM {current} t USING {batch} WHERE {has_key}"));
    return statements;
}

int64 ship_versions(const Link& link, capture::Range range, const Sql& is_copied) {
    const Shape& shape = link.shape();
    Sql since;
    if (capture::CommitScan commits(shape.store->id, range, GetActiveSnapshot()); commits.next()) {
        since = time_literal(commits.row().time());
    } else {
        return 0;
    }
    pg::RowStore keys(base_key(shape));
    keys.add_all(sql("SELECT * FROM ({keys}) k WHERE {is_copied}",
                     {{"keys", changed_keys(shape, range)}, {"is_copied", is_copied}}),
                 {.see = pg::See::active});
    const pg::QueryOptions options = keys.as_table(keys_table);
    const Sql table = Identifier{keys_table};
    const pg::LocalSettings settings;
    pg::prefer_indexes(settings);
    const Sql closed =
        shape.keeps_history() ? link.local_rows_of_keys(Part::closed, table, "hdr__to_timestamp >= " + since) : Sql();
    if (!has_exact_key(shape)) {
        remove_other_spellings(link, range, closed, options);
    }
    if (!shape.keeps_history()) {
        const int64 removed = link.send({link.delete_by_key()}, absent_keys(link, table), options);
        return removed + link.write(link.local_rows_of_keys(Part::open, table), options);
    }
    const Sql is_new = store::stored_header(*shape.store, shape.relation, store::Header::inserted) + " >= " + since;
    const Sql new_rows = link.local_rows_of_keys(Part::open, table, is_new);
    // A key that has come back after it had expired here still has its last version in the target.
    if (shape.has_lost_rows) {
        link.send(cutting_statements(link),
                  "SELECT " + link.local_key() + ", hdr__inserted_timestamp FROM (" + new_rows + ") v", options);
    }
    int64 rows = link.write(link.local_rows_of_keys(Part::open, table, "NOT " + is_new), options);
    rows += link.copy(Part::open, new_rows, options);
    return rows + link.copy(Part::closed, closed, options);
}

int64 ship_marked_rows(ObjectId sink, const Link& link, const Sql& is_copied) {
    pg::RowStore marked(base_key(link.shape()));
    add_marked_keys(sink, link.shape(), true, marked);
    if (marked.size() == 0) {
        return 0;
    }
    const pg::QueryOptions options = marked.as_table(keys_table);
    const auto keys = [&](const Sql& distinct) {
        return sql("(SELECT {distinct} * FROM {marked} WHERE {is_copied} ORDER BY {key})",
                   {{"distinct", distinct},
                    {"marked", Identifier{keys_table}},
                    {"is_copied", is_copied},
                    {"key", link.local_key()}});
    };
    const pg::LocalSettings settings;
    pg::prefer_indexes(settings);
    // The marks have each spelling of a key.
    const Sql gone = has_exact_key(link.shape()) ? absent_keys(link, keys("DISTINCT")) : keys({});
    const int64 removed = link.send({link.delete_by_key()}, gone, options);
    return removed + link.write(link.local_rows_of_keys(Part::open, keys("DISTINCT")), options);
}

int64 ship_erasures(ObjectId sink, const Link& link) {
    const ObjectId store = link.shape().entry.id;
    int64 rows = 0;
    catalog::take_sink_marks(sink, store, Action::forget, GetActiveSnapshot(), [&](const catalog::SinkMark& mark) {
        for (const Part part : link.target_parts()) {
            rows += link.connection().execute(
                sql("DELETE FROM {table} t WHERE {has_key} AND t.hdr__from_timestamp <= {until}",
                    {{"table", link.target_table(part)},
                     {"has_key", has_marked_key(link, mark)},
                     {"until", time_literal(mark.until)}}),
                Wait::unbounded);
        }
    });
    catalog::take_sink_marks(sink, store, Action::blank, GetActiveSnapshot(), [&](const catalog::SinkMark& mark) {
        for (const Part part : link.target_parts()) {
            if (!mark.ordinals.empty()) {
                rows += link.connection().execute(blanking(link, mark, part), Wait::unbounded);
            }
        }
    });
    return rows;
}

} // namespace cdc::sink
