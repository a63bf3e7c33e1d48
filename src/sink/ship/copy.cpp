#include "sink/ship/copy.hpp"

#include "pg/memory.hpp"
#include "sink/ship/changes.hpp"
#include "sink/ship/printer.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "utils/typcache.h"
}

namespace cdc::sink {
namespace {

enum class Side { above, up_to };

// An index follows a comparison of rows, but that has one operator name for all columns, and is unknown for a NULL.
// Records compare as ORDER BY does, and then a bound on the first column serves the index.
Sql compare_key(const Shape& shape, Side side, const Strings& key) {
    const Vector<pg::Column> columns = shape.key_columns();
    Vector<Sql> names;
    Vector<Sql> values;
    bool is_plain = true;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const pg::ColumnType type{columns[i].type.base().type, -1, columns[i].type.collation};
        const Sql value = key.at(i).empty() ? Sql("NULL") : Sql(Literal{key[i].view().substr(1)});
        names.push_back(Sql(Identifier{columns[i].name}) + "::" + type.name());
        values.push_back("(" + value + "::" + type.declaration() + ")");
        is_plain = is_plain && !columns[i].null_is_value && has_same_equality(type);
    }
    const bool is_above = side == Side::above;
    if (is_plain) {
        return "(" + join(names) + (is_above ? Sql(") > (") : Sql(") <= (")) + join(values) + ")";
    }
    Sql condition =
        (is_above ? Sql("record_gt") : Sql("record_le")) + "(ROW(" + join(names) + "), ROW(" + join(values) + "))";
    if (!columns.front().null_is_value) {
        const TypeCacheEntry* type =
            lookup_type_cache(columns.front().type.base().type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
        condition += " AND " + names.front() + " " +
                     pg::operator_name(get_negator(is_above ? type->lt_opr : type->gt_opr)) + " " + values.front();
    }
    return condition;
}

// Empty if there are fewer keys.
Strings key_at(const Link& link, const Sql& condition, int64 rank) {
    const Sql query = sql("SELECT {key} FROM {table} WHERE {condition} ORDER BY {key} OFFSET {skipped} LIMIT 2",
                          {{"key", link.local_key()},
                           {"table", link.local_table(Part::open)},
                           {"condition", condition},
                           {"skipped", rank - 1}});
    Strings key;
    int found = 0;
    const MemoryContext lasting = CurrentMemoryContext;
    RowPrinter(query, {}).for_each_row([&](Fields fields) {
        const pg::InContext scope(lasting);
        for (const char* field : found++ == 0 ? fields : Fields()) {
            key.push_back(field == nullptr ? String() : String("=") + field);
        }
    });
    return found == 2 ? key : Strings();
}

void remove_all(const Link& link) {
    for (const Part part : link.target_parts()) {
        if (part == Part::open || link.shape().keeps_history()) {
            link.connection().execute("DELETE FROM " + link.target_table(part) + " t WHERE " + link.is_own(),
                                      Wait::unbounded);
        }
    }
}

bool has_only_retained_rows(const Link& link) {
    const Shape& shape = link.shape();
    return !shape.has_lost_rows && std::ranges::none_of(link.target_parts(), [&](Part part) {
        return link.connection().execute(
                   sql("SELECT FROM {table} t WHERE {is_own} AND t.hdr__from_timestamp < {began} LIMIT 1",
                       {{"table", link.target_table(part)},
                        {"is_own", link.is_own()},
                        {"began", time_literal(shape.history_began)}}),
                   Wait::unbounded) > 0;
    });
}

// A key that only the target has ends there where this database's history begins, unless it has merely expired here.
void cut_absent_keys(const Link& link) {
    const Shape& shape = link.shape();
    const Sql start = time_literal(std::max(shape.expired_through, shape.history_began));
    Vector<pg::Column> columns{{"hdr__whole", {TEXTOID, -1, DEFAULT_COLLATION_OID}}};
    Vector<Sql> parts;
    Strings names;
    for (const std::size_t index : shape.key) {
        names.push_back(text("hdr__part_{}", index));
        columns.push_back({names.back(), columns.front().type});
        parts.push_back(link.target_column(link.shipped(index).place));
    }
    pg::RowStore theirs(columns);
    Vector<Datum> values(columns.size());
    Vector<bool> nulls(columns.size());
    const pg::Scratch per_row;
    link.connection().for_each_row(
        sql(R"(
            SELECT ROW({key})::text, {key} FROM {table} t WHERE {is_own} AND t.hdr__from_timestamp > {forgotten}
               AND NOT (t.hdr__operation IN ('D', 'd') AND t.hdr__from_timestamp <= {expired}))",
            {{"key", join(parts)},
             {"table", link.target_table(Part::open)},
             {"is_own", link.is_own()},
             {"forgotten", time_literal(shape.forgotten_through)},
             {"expired", shape.has_lost_rows ? start : time_literal(DT_NOBEGIN)}}),
        [&](Fields fields) {
            per_row.reset();
            const pg::InContext scope(per_row);
            for (std::size_t i = 0; i < fields.size(); ++i) {
                nulls[i] = fields[i] == nullptr;
                values[i] = nulls[i] ? 0 : CStringGetTextDatum(fields[i]);
            }
            theirs.add(values.data(), nulls.data());
        },
        Wait::unbounded);
    const pg::LocalSettings settings;
    settings.set("enable_nestloop", "off");
    link.send(cutting_statements(link),
              sql(R"(
                  SELECT {parts}, {start} FROM hdr__theirs
                  WHERE NOT EXISTS (SELECT FROM {table} WHERE ROW({key})::text = hdr__whole))",
                  {{"parts", column_list(names)},
                   {"start", start},
                   {"table", link.local_table(Part::open)},
                   {"key", link.local_key()}}),
              theirs.as_table("hdr__theirs"));
}

// Each spelling of each key, with the start of the key's first version. Restating may have removed earlier ones, as far
// back as a transform's history is retained.
Sql first_instants(const Link& link, const Sql& condition) {
    const Shape& shape = link.shape();
    const TimestampTz latest =
        shape.store->is_derived() ? std::max(shape.expired_through, shape.history_began) : DT_NOEND;
    const auto versions = [&](Part part) {
        return sql("SELECT {key}, hdr__from_timestamp FROM {table} WHERE {condition}",
                   {{"key", link.local_key()}, {"table", link.local_table(part)}, {"condition", condition}});
    };
    return sql(
        "SELECT DISTINCT {spellings}, least(min(hdr__from_timestamp) OVER (PARTITION BY {key}), {latest}) FROM "
        "({versions}) v",
        {{"spellings", spellings_of(shape)},
         {"latest", time_literal(latest)},
         {"key", link.local_key()},
         {"versions", link.shape().keeps_history() ? versions(Part::open) + " UNION ALL " + versions(Part::closed)
                                                   : versions(Part::open)}});
}

// Where the piece is the whole source, one statement for each table does what would take several for each key.
void begin_replacing(const Link& link, Copy& copy, bool is_whole) {
    if (!link.shape().store || (is_whole && has_only_retained_rows(link))) {
        remove_all(link);
        copy.replaces = false;
    } else {
        cut_absent_keys(link);
    }
}

} // namespace

Sql is_copied(const Shape& shape, const Copy& copy) {
    return copy.replaces ? Sql("true") : compare_key(shape, Side::up_to, copy.last_key);
}

Piece copy_piece(const Link& link, Copy& copy, int64 most_keys) {
    const Shape& shape = link.shape();
    Sql condition = copy.has_begun ? compare_key(shape, Side::above, copy.last_key) : Sql("true");
    const Strings last_key = copy.is_at_once || shape.key.empty() ? Strings() : key_at(link, condition, most_keys);
    if (!last_key.empty()) {
        condition += " AND " + compare_key(shape, Side::up_to, last_key);
    }
    if (!std::exchange(copy.has_begun, true) && copy.replaces) {
        begin_replacing(link, copy, last_key.empty());
    }
    if (copy.replaces) {
        link.send(cutting_statements(link), first_instants(link, condition), {});
    }
    const auto copy_part = [&](Part part) {
        return link.copy(
            part,
            sql("SELECT {columns} FROM {table} WHERE {condition}",
                {{"columns", link.local_columns(part)}, {"table", link.local_table(part)}, {"condition", condition}}),
            {});
    };
    const int64 keys = copy_part(Part::open);
    copy.last_key = last_key;
    return {keys, keys + (shape.keeps_history() ? copy_part(Part::closed) : 0), last_key.empty()};
}

} // namespace cdc::sink
