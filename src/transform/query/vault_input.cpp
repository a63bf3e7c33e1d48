// A hub, link or satellite as an input.
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "model/engine/journal.hpp"
#include "model/input/origin.hpp"
#include "model/vault/vault_table.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/schema/imports.hpp"
#include "transform/query/changes.hpp"
#include "transform/query/input_indexes.hpp"
#include "transform/query/inputs.hpp"

namespace cdc::transform {
namespace {

// The table by whose load dates the changes of a period are found.
Oid dated_table(const model::VaultTable& table, const catalog::Object& model) {
    return table.is_satellite() ? model::table_of(model) : model::table_of(model, model::validity_role);
}

String index_request(Oid table, const Strings& names) {
    return sql("CREATE INDEX ON {table} ({columns})", {{"table", pg::name_of(table)}, {"columns", column_list(names)}})
        .text();
}

class VaultInput final : public Input {
public:
    VaultInput(const catalog::Object& model, const InputReading& reading, ObjectId reader)
        : table_(model), own_(model::table_of(model)), reader_(reader) {
        object = model;
        label = pg::display_name(own_);
        if (table_.is_satellite() && !table_.definition.settings.is_historized) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is not historized", model.display()));
        }
        for (const ColumnReading& column : reading.columns) {
            add(column.name, column.name);
        }
        Strings parts = table_.is_satellite() ? table_.extra_key() : Strings();
        parts.insert(parts.begin(), table_.key());
        for (const String& part : parts) {
            key.push_back(static_cast<int>(std::ranges::find(stored_, part) - stored_.begin()));
            if (key.back() == std::ssize(stored_)) {
                add(part, unread_key_name(key.size() - 1));
            }
        }
        columns[key.front()].not_null = true;
    }

    Sql rows_at(const Sql& instant) const override {
        Sql row;
        Sql same_row;
        for (const pg::Column& part : table_.row_columns()) {
            const String name = text("hdr__row_{}", part.position);
            row += ", " + column_of("p", part.name) + " AS " + Identifier{name};
            same_row += pg::same_value(part, column_of("hdr__next", part.name), Identifier{name}) + " AND ";
        }
        return sql(R"(
            SELECT {columns} FROM (SELECT {values}, {start} AS hdr__began {row} FROM {periods}) hdr__versions
            WHERE hdr__began <= {instant} AND NOT EXISTS (
                SELECT FROM {starts} hdr__next WHERE {same_row} {next} > hdr__began AND {next} <= {instant}))",
                   {{"columns", join_each(columns, [](const pg::Column& each) { return Sql(Identifier{each.name}); })},
                    {"values", join(values_)},
                    {"start", table_.period_start()},
                    {"row", row},
                    {"periods", table_.periods()},
                    {"starts", table_.period_table()},
                    {"same_row", same_row},
                    {"next", start_of("hdr__next")},
                    {"instant", instant}});
    }

    // Nothing but an apply can tell what the vault makes of its sources' changes.
    Sql live_rows_at(const Sql& instant) const override { return rows_at(instant); }

    std::optional<Sql> changes(Period period) const override {
        const Sql keys = sql(
            "SELECT {row}, {start} AS hdr__since FROM {starts} c WHERE {is_within}",
            {{"row", join_each(table_.row_columns(), [](const pg::Column& part) { return column_of("c", part.name); })},
             {"start", start_of("c")},
             {"starts", table_.period_table()},
             {"is_within", is_within(start_of("c"), period)}});
        const auto starting_at = [&](const Sql& start) {
            return sql("SELECT {values} FROM {periods} WHERE {same_row} AND {start} = {wanted}",
                       {{"values", join(values_)},
                        {"periods", table_.periods()},
                        {"same_row", pg::same_key(table_.row_columns(), "p", "c")},
                        {"start", table_.period_start()},
                        {"wanted", start}});
        };
        const Sql earlier = table_.last_start([](const String& name) { return column_of("c", name); },
                                              model::just_before("c.hdr__since"));
        return changes_by_key(columns, keys, starting_at(earlier), starting_at("c.hdr__since"));
    }

    double estimated_rows() const override { return pg::estimated_rows(model::table_of(object)); }

    void index(const Vector<int>& positions) const override {
        if (!contains(positions, key.front())) {
            index_table(own_, stored_names(positions));
        }
    }

    bool is_indexed(const Vector<int>& positions) const override {
        const bool has_index = has_index_for(own_, stored_names(positions));
        if (!has_index && !pg::acts_for(pg::owner_of(own_))) {
            requests_.push_back(index_request(own_, stored_names(positions)));
        }
        return has_index;
    }

    Strings index_requests() const override {
        Strings requests = requests_;
        const Oid dated = dated_table(table_, object);
        if (const Strings date{table_.column("load_date")};
            !pg::acts_for(pg::owner_of(dated)) && !has_index_for(dated, date)) {
            requests.push_back(index_request(dated, date));
        }
        return requests;
    }

    // The vault keeps its rows when its sources' history expires.
    TimestampTz history_from() const override {
        TimestampTz first = DT_NOEND;
        if (catalog::read_cursor(object.id, GetActiveSnapshot())) {
            for (const ObjectId source : catalog::tables_feeding(object.id)) {
                first = std::min(first, store::history_began(source));
            }
        }
        return first;
    }

    std::optional<TimestampTz> changed_from(Lsn /*read_through*/) const override {
        if (model::Unread(reader_, object.id).must_start_over()) {
            return DT_NOBEGIN;
        }
        const std::optional<Sql> unread = table_.changes(reader_);
        return unread ? pg::query("SELECT min(hdr__since) FROM (" + *unread + ") c", {}, {.see = pg::See::active})
                            .front()
                            .optional<int64>(0)
                      : std::nullopt;
    }

    void mark_read() const override { model::Unread(reader_, object.id).mark_read(); }

private:
    void add(const String& stored, const String& name) {
        const Vector<pg::Column> all = pg::columns_of(own_);
        const pg::Column* column = pg::find_column(all, stored);
        if (column == nullptr) {
            fail_for_lost_column(stored, label);
        }
        const pg::ColumnType type = column->type.base();
        columns.push_back({.name = name, .type = type});
        stored_.push_back(stored);
        values_.push_back(column_of(Sql::trusted(table_.alias()), stored) +
                          (type == column->type ? Sql() : "::" + type.name()) + " AS " + Identifier{name});
    }

    Sql start_of(const Sql& alias) const { return column_of(alias, table_.column("load_date")); }

    Strings stored_names(const Vector<int>& positions) const {
        Strings list;
        for (const int position : positions) {
            list.push_back(stored_[position]);
        }
        return list;
    }

    model::VaultTable table_;
    Oid own_;
    ObjectId reader_;
    Strings stored_; // the name that each column has in the table
    Vector<Sql> values_;
    mutable Strings requests_;
};

} // namespace

const Input* vault_input(const catalog::Object& model, const InputReading& reading, ObjectId reader) {
    return pg::make<VaultInput>(model, reading, reader);
}

void follow_vault_table(const catalog::Object& model, ObjectId reader) {
    const model::VaultTable table(model);
    model::keep_journal(model, reader);
    index_table(dated_table(table, model), {table.column("load_date")});
}

} // namespace cdc::transform
