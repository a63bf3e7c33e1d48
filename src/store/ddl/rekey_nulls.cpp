// Stand-ins for the NULLs of a column that joins the key.
#include "capture/change_table.hpp"
#include "pg/error.hpp"
#include "pg/row_store.hpp"
#include "store/ddl/columns.hpp"
#include "store/ddl/rekeying.hpp"
#include "store/load/load.hpp"
#include "store/schema/key.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/source.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::store {
namespace {

// A row's stand-in is the first value that the row is known to have had, so that its history stays under one key.
class NullFilling {
public:
    NullFilling(catalog::Instance& instance, const Strings& key, int index)
        : instance_(instance), new_key_(key), column_(instance.columns[index]),
          old_value_(capture::old_value_column(column_)), tables_(Rekeying(instance, key).version_tables()) {}

    void run() {
        if (!key_with_null()) {
            return;
        }
        if (misfit_columns(instance_, column_).empty()) {
            fill();
        }
        if (const std::optional<String> key = key_with_null()) {
            refuse_key(instance_, new_key_, ERRCODE_NOT_NULL_VIOLATION,
                       text("the row {} has a past without a value in column \"{}\"", *key, column_.name));
        }
        if (!method_of(instance_).sees_writes() && method_of(instance_).can_compare()) {
            catalog::mark_stale(instance_.id, text("column \"{}\" has joined its key", column_.name));
        }
    }

private:
    Sql on(Oid table, const char* pattern, const Sql& more = {}) const {
        return sql(pattern, {{"table", pg::name_of(table)},
                             {"key", column_list(instance_.key_names())},
                             {"column", Identifier{column_.name}},
                             {"flag", Identifier{null_flag_name(column_)}},
                             {"same_key", pg::same_key(instance_.key(), "t", "f")},
                             {"more", more}});
    }

    // Of a row `t` of the change table. An update that has a row of operation B before it keeps no old values.
    Sql had_null() const {
        return !old_value_ ? Sql("false")
                           : sql(R"(({updated} AND num_nulls(t.{old}) = 1 AND NOT EXISTS (
                                 SELECT FROM {changes} b WHERE b.hdr__operation = 'B' AND b.hdr__tx = t.hdr__tx
                                    AND b.hdr__sequence = t.hdr__sequence - 1)))",
                                 {{"updated", is_in_mask(column_)},
                                  {"old", Identifier{*old_value_}},
                                  {"changes", pg::name_of(instance_.change_table)}});
    }

    Sql keys_with_null() const {
        const auto nulls_in = [&](Oid table) {
            return on(table, "SELECT {key} FROM {table} WHERE num_nulls({column}) = 1");
        };
        return join_each(tables_, nulls_in, " UNION ALL ") + " UNION ALL " + nulls_in(instance_.change_table) +
               on(instance_.change_table, " UNION ALL SELECT {key} FROM {table} t WHERE {more}", had_null());
    }

    std::optional<String> key_with_null() const {
        const Sql first = keys_with_null() + " ORDER BY " + column_list(instance_.key_names()) + " LIMIT 1";
        const Vector<pg::Row> rows = pg::query(first, {}, on_whole_store);
        return rows.empty() ? std::nullopt : std::optional(describe_key(instance_, rows.front()));
    }

    // A committing transaction must not run the query of a view.
    bool reads_source() const { return stored_bytes(instance_.source).has_value(); }

    // For a row that never had a value. Any value will do, provided that the old key still tells the rows apart.
    pg::Value placeholder() const {
        const Strings old_key = instance_.key_names();
        pg::Value value(column_.type.type, 0, true);
        if (!std::all_of(old_key.begin(), old_key.end(),
                         [&](const String& name) { return contains(new_key_, name); })) {
            return value;
        }
        for (const char* zero : {"", "0", "-infinity", "00000000-0000-0000-0000-000000000000"}) {
            if (pg::attempt([&] { value.datum = pg::from_text(value.type, zero, column_.type.modifier); }) == nullptr) {
                return {value.type, value.datum};
            }
        }
        const Sql rows = reads_source() ? source_query(instance_) : on(instance_.current_table, "TABLE {table}");
        for (const pg::Row& row :
             pg::query(on(instance_.current_table,
                          "SELECT {column} FROM ({more}) s WHERE num_nulls({column}) = 0 LIMIT 1", rows),
                       {}, {.see = pg::See::latest, .as_table_owner = true})) {
            value = {value.type, row.datum(0)};
        }
        return value;
    }

    Sql stand_ins() const {
        const auto values_in = [&](Oid table) {
            return on(table, "SELECT {key}, {column}, 1 AS hdr__rank, hdr__from_timestamp, 0::bigint AS hdr__tx, "
                             "0 AS hdr__sequence FROM {table}");
        };
        const Oid changes = instance_.change_table;
        Sql values = join_each(tables_, values_in, " UNION ALL ") +
                     on(changes, " UNION ALL SELECT {key}, {column}, 2, NULL, hdr__tx, hdr__sequence FROM {table}") +
                     on(changes, " UNION ALL SELECT {key}, $1, 4, NULL, 0, 0 FROM lacking");
        if (reads_source()) {
            values += on(changes, " UNION ALL SELECT {key}, {column}, 3, NULL, 0, 0 FROM ({more}) s",
                         source_query(instance_));
        }
        return on(changes, "WITH lacking AS MATERIALIZED (SELECT DISTINCT * FROM ({more}) k)", keys_with_null()) +
               on(changes, R"(
            SELECT DISTINCT ON ({key}) {key}, {column} FROM ({more}) t
            WHERE num_nulls({column}) = 0 AND EXISTS (SELECT FROM lacking f WHERE {same_key})
            ORDER BY {key}, hdr__rank, hdr__from_timestamp, hdr__tx, hdr__sequence)",
                  values);
    }

    // An update from or to NULL changes the flag, also where the stand-in equals the value.
    Sql change_assignments(const catalog::StoredColumn& flag) const {
        const Sql has_null = Sql("num_nulls(t.") + Identifier{column_.name} + ") = 1";
        const Sql flips =
            old_value_
                ? sql("{updated} AND ({has_null} OR num_nulls(t.{old}) = 1)",
                      {{"updated", is_in_mask(column_)}, {"has_null", has_null}, {"old", Identifier{*old_value_}}})
                : is_in_mask(column_);
        Sql assignments = on(instance_.change_table,
                             "{column} = coalesce(t.{column}, f.{column}), "
                             "{flag} = CASE WHEN {more} THEN true ELSE t.{flag} END, hdr__mask = ",
                             has_null) +
                          "CASE WHEN " + flips + " THEN " + with_bit_where("hdr__mask", flag.ordinal, "true") +
                          " ELSE hdr__mask END";
        if (!old_value_) {
            return assignments;
        }
        const auto where_null = [&](const String& name, const Sql& value) {
            return sql(", {name} = CASE WHEN {updated} AND num_nulls(t.{old}) = 1 THEN {value} ELSE t.{name} END",
                       {{"name", Identifier{name}},
                        {"updated", is_in_mask(column_)},
                        {"old", Identifier{*old_value_}},
                        {"value", value}});
        };
        assignments += where_null(*old_value_, column_of("f", column_.name));
        const std::optional<String> old_flag = capture::old_value_column(flag);
        return old_flag ? assignments + where_null(*old_flag, "true") : assignments;
    }

    void fill() {
        const catalog::StoredColumn flag = add_null_flag(instance_, column_.ordinal - 1);
        Vector<pg::Column> columns = instance_.key();
        columns.push_back(column_.column());
        pg::RowStore values(columns);
        Vector<Datum> datums(columns.size());
        Vector<bool> nulls(columns.size(), false);
        pg::for_each_row(stand_ins(), {placeholder()}, {.see = pg::See::latest, .as_table_owner = true},
                         [&](const pg::Row& row) {
                             for (int i = 0; i < std::ssize(columns); ++i) {
                                 datums[i] = row.datum(i);
                             }
                             values.add(datums.data(), nulls.data());
                         });
        const pg::QueryOptions with_values{.see = pg::See::latest, .rows = values.as_table("stand_ins").rows};
        for (const Oid table : tables_) {
            pg::execute(on(table, R"(
                UPDATE {table} t SET {column} = f.{column}, {flag} = true FROM stand_ins f
                WHERE {same_key} AND num_nulls(t.{column}) = 1)"),
                        {}, with_values);
        }
        const Oid changes = instance_.change_table;
        pg::execute(
            on(changes, "UPDATE {table} t SET {more} FROM stand_ins f WHERE {same_key}", change_assignments(flag)) +
                on(changes, " AND (num_nulls(t.{column}) = 1 OR {more})", is_in_mask(column_)),
            {}, with_values);
    }

    catalog::Instance& instance_;
    const Strings& new_key_;
    catalog::StoredColumn column_;
    std::optional<String> old_value_;
    Vector<Oid> tables_;
};

} // namespace

void fill_null_keys(catalog::Instance& instance, const Strings& key) {
    for (const int index : Rekeying(instance, key).gained()) {
        NullFilling(instance, key, index).run();
    }
}

} // namespace cdc::store
