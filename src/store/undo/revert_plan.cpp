#include "store/undo/revert_plan.hpp"

#include "capture/change_table.hpp"
#include "pg/memory.hpp"
#include "store/schema/erasures.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "executor/spi.h"
}

namespace cdc::store::revert {
namespace {

using catalog::Instance;

void add_key_copy(Vector<pg::Column>& columns, const Instance& instance, const char* stem) {
    const Strings names = key_copy(instance, stem);
    const Vector<pg::Column> key = stored_columns(instance, instance.key_names());
    for (std::size_t i = 0; i < key.size(); ++i) {
        columns.push_back({.name = names[i], .type = key[i].type});
    }
}

Vector<pg::Column> with_values(Vector<pg::Column> columns, const Instance& instance) {
    const Vector<pg::Column> values = stored_columns(instance, instance.live_names());
    columns.insert(columns.end(), values.begin(), values.end());
    columns.push_back({"hdr__erased", {INT4ARRAYOID}});
    return columns;
}

Vector<pg::Column> plan_columns(const Instance& instance) {
    Vector<pg::Column> columns{{"hdr__is_there", {BOOLOID}},
                               {"hdr__is_wanted", {BOOLOID}},
                               {"hdr__table", {OIDOID}},
                               {"hdr__position", {TIDOID}},
                               {"hdr__expected", {RECORDOID}}};
    add_key_copy(columns, instance, "key");
    add_key_copy(columns, instance, "via");
    return with_values(std::move(columns), instance);
}

Strings names_of_erased(const Instance& instance) {
    Strings names;
    for (const catalog::StoredColumn* column : erased_columns(instance)) {
        names.push_back(column->name);
    }
    return names;
}

// A role that may read only some columns may not read ctid.
bool can_read_positions(Oid source, const Vector<Oid>& leaves) {
    const auto is_heap = [](Oid leaf) { return pg::OpenRelation(leaf, NoLock)->rd_rel->relam == HEAP_TABLE_AM_OID; };
    return std::all_of(leaves.begin(), leaves.end(), is_heap) &&
           pg_class_aclcheck(source, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

// Where the wanted value of plan row `w` is unknown, source row `s` keeps its own.
Sql wanted_value(const Plan& plan, const String& name) {
    const Sql value = stored_values(plan.instance, {name}, "w");
    return plan.may_lack(name) ? sql("CASE WHEN {lacks} THEN {present} ELSE {value} END",
                                     {{"lacks", plan.lacks(name)},
                                      {"present", stored_values(plan.instance, {name}, "s")},
                                      {"value", value}})
                               : value;
}

// A row that has moved goes from its present key to its origin. What is left of each key is compared by itself.
Sql plan_query(const Plan& plan) {
    const Instance& instance = plan.instance;
    const Strings keys = key_copy(instance, "key");
    const Strings vias = key_copy(instance, "via");
    const Sql wanted = join_each(instance.live_names(), [&](const String& name) { return wanted_value(plan, name); });
    return sql(R"(
        WITH moved AS (
            SELECT origin.hdr__wanted_matches OR present.hdr__there_matches AS hdr__matches, present.hdr__expected,
                   {moved_keys}, {moved_vias}, {origin_values}, origin.hdr__erased
            FROM moves m CROSS JOIN {origin_key} o CROSS JOIN {present_key} p
            JOIN states origin ON {is_origin} AND origin.hdr__is_wanted
            JOIN states present ON {is_present} AND present.hdr__is_there),
        unmoved AS (
            SELECT s.hdr__is_there AND p.hdr__matches IS NULL AS hdr__is_there, s.hdr__is_wanted AND o.hdr__matches IS NULL AS hdr__is_wanted,
                   s.hdr__there_matches, s.hdr__wanted_matches, s.hdr__expected, {state_values}, s.hdr__erased
            FROM states s LEFT JOIN moved o ON {at_origin}
            LEFT JOIN (SELECT m.hdr__matches, p.* FROM moved m, {present_key} p) p ON {at_present}),
        changed (hdr__is_there, hdr__is_wanted, hdr__expected, {keys}, {vias}, {values}, hdr__erased) AS (
            SELECT true, true, hdr__expected, {keys}, {vias}, {values}, hdr__erased FROM moved WHERE hdr__matches
            UNION ALL
            SELECT hdr__is_there, hdr__is_wanted, hdr__expected, {key}, {no_vias}, {values}, hdr__erased FROM unmoved
            WHERE (hdr__is_there AND hdr__there_matches) OR (hdr__is_wanted AND hdr__wanted_matches))
        SELECT w.hdr__is_there, w.hdr__is_wanted, {position}, w.hdr__expected, {changed_keys}, {changed_vias}, {wanted},
               w.hdr__erased
        FROM changed w CROSS JOIN {changed_key} p {source}
        WHERE w.hdr__is_there <> w.hdr__is_wanted OR NOT pg_catalog.record_image_eq(ROW({wanted}), w.hdr__expected))",
               {{"moved_keys", column_list(keys, "m")},
                {"moved_vias", column_list(vias, "m")},
                {"origin_values", column_list(instance.live_names(), "origin")},
                {"origin_key", as_key(instance, "m", "origin")},
                {"present_key", as_key(instance, "m", "key")},
                {"is_origin", pg::same_key(instance.key(), "origin", "o")},
                {"is_present", pg::same_key(instance.key(), "present", "p")},
                {"state_values", column_list(instance.live_names(), "s")},
                {"at_origin", pg::same_key(instance.key(), "s", "o")},
                {"at_present", pg::same_key(instance.key(), "s", "p")},
                {"keys", column_list(keys)},
                {"vias", column_list(vias)},
                {"values", column_list(instance.live_names())},
                {"key", column_list(instance.key_names())},
                {"no_vias", join_each(vias, [](const String&) { return Sql("NULL"); })},
                {"position", plan.has_positions ? Sql("s.tableoid, s.ctid") : Sql("NULL::oid, NULL::tid")},
                {"changed_keys", column_list(keys, "w")},
                {"changed_vias", column_list(vias, "w")},
                {"wanted", wanted},
                {"changed_key", as_key(instance, "w", "key")},
                {"source", plan.has_positions || !plan.unknown.empty() || !plan.erased.empty()
                               ? Sql("LEFT JOIN ") + plan.source() + " s ON w.hdr__is_there AND " +
                                     pg::same_key(instance.key(), "s", "p")
                               : Sql()}});
}

} // namespace

Vector<pg::Column> stored_columns(const Instance& instance, const Strings& names) {
    Vector<pg::Column> columns;
    for (const String& name : names) {
        const pg::ColumnType& type = instance.find_column(name)->type;
        columns.push_back({.name = name, .type = {type.base().type, type.base().modifier, type.collation}});
    }
    return columns;
}

Sql stored_values(const Instance& instance, const Strings& names, const Sql& alias) {
    return join_each(stored_columns(instance, names), [&](const pg::Column& column) {
        return column_of(alias, column.name) + "::" + column.type.name();
    });
}

Sql image_of(const Instance& instance, const Sql& alias) {
    return Sql("ROW(") + stored_values(instance, instance.live_names(), alias) + ")";
}

pg::QueryOptions reading(std::initializer_list<NamedRows> stores) {
    auto* relations = pg::make<Vector<EphemeralNamedRelation>>();
    for (const auto& [name, rows] : stores) {
        relations->push_back(rows->as_table(name).rows);
    }
    return {.more_rows = {relations->data(), relations->size()}};
}

void fill(pg::RowStore& rows, const Sql& query, const pg::QueryOptions& options) {
    const int width = rows.shape()->natts;
    const capture::Image copy = capture::Image::allocate(width);
    pg::for_each_row(query, {}, options, [&](const pg::Row& row) {
        for (int i = 0; i < width; ++i) {
            copy.values[i] = row.datum(i);
            copy.nulls[i] = row.is_null(i);
        }
        rows.add(copy.values, copy.nulls);
    });
}

Strings writable_columns(const Instance& instance, bool by_update) {
    const pg::OpenRelation source(instance.source, AccessShareLock);
    Strings names;
    for (const pg::Column& column : pg::columns_of(source->rd_att)) {
        const bool is_fixed = TupleDescAttr(source->rd_att, column.position)->attidentity == ATTRIBUTE_IDENTITY_ALWAYS;
        if (instance.find_column(column.name) != nullptr && !column.is_generated && !(by_update && is_fixed)) {
            names.push_back(column.name);
        }
    }
    return names;
}

Vector<pg::Column> state_columns(const Instance& instance) {
    return with_values({{"hdr__is_there", {BOOLOID}},
                        {"hdr__is_wanted", {BOOLOID}},
                        {"hdr__there_matches", {BOOLOID}},
                        {"hdr__wanted_matches", {BOOLOID}},
                        {"hdr__expected", {RECORDOID}}},
                       instance);
}

Vector<pg::Column> move_columns(const Instance& instance) {
    Vector<pg::Column> columns;
    for (const char* stem : {"origin", "key", "via"}) {
        add_key_copy(columns, instance, stem);
    }
    return columns;
}

Strings key_copy(const Instance& instance, const char* stem) {
    Strings names;
    for (std::size_t i = 1, count = instance.key_indexes().size(); i <= count; ++i) {
        names.push_back(text("hdr__{}_{}", stem, i));
    }
    return names;
}

Sql as_key(const Instance& instance, const Sql& alias, const char* stem) {
    const Strings copies = key_copy(instance, stem);
    const Strings names = instance.key_names();
    Vector<Sql> columns;
    for (std::size_t i = 0; i < names.size(); ++i) {
        columns.push_back(column_of(alias, copies[i]) + " AS " + Identifier{names[i]});
    }
    return Sql("LATERAL (SELECT ") + join(columns) + ")";
}

std::optional<pg::RowVersion> version_in(const pg::Row& row, int column) {
    if (row.is_null(column)) {
        return std::nullopt;
    }
    return pg::RowVersion{row.get<Oid>(column), *reinterpret_cast<ItemPointer>(DatumGetPointer(row.datum(column + 1)))};
}

Plan::Plan(const Instance& planned, Strings unknown_columns, const pg::RowStore& states, const pg::RowStore& moves)
    : instance(planned), unknown(std::move(unknown_columns)), erased(names_of_erased(planned)),
      leaves(pg::leaves_of(planned.source, AccessShareLock)), has_positions(can_read_positions(planned.source, leaves)),
      rows(plan_columns(planned)), changes_keys(moves.size() > 0), name_(text("plan_{}", planned.id)) {
    fill(rows, plan_query(*this), reading({{"states", &states}, {"moves", &moves}}));
    rows.rewind();
    while (TupleTableSlot* slot = rows.next()) {
        const pg::Row row(slot);
        ++(!row.get<bool>(is_there) ? inserts : row.get<bool>(is_wanted) ? updates : deletes);
        if (!row.get<bool>(is_there)) {
            lacking_in_inserts.insert(lacking_in(row));
        }
    }
    rows.rewind();
}

Sql Plan::finds_expected() const {
    return sql("{same_key} AND pg_catalog.record_image_eq({row}, w.hdr__expected)",
               {{"same_key", pg::same_key(instance.key(), "s", "p")}, {"row", image_of(instance, "s")}});
}

// The server computes a generated column, and gives an inserted row its defaults.
Sql Plan::outcome(const String& column) const {
    Sql wanted = stored_values(instance, {column}, "w");
    if (!may_lack(column)) {
        return wanted;
    }
    return contains(writable_columns(instance, false), column)
               ? Sql("CASE WHEN w.hdr__is_there THEN ") + wanted + " ELSE " + wanted_value(*this, column) + " END"
               : stored_values(instance, {column}, "s");
}

Sql Plan::lacks(const String& column) const {
    Vector<Sql> tests;
    if (contains(unknown, column)) {
        tests.push_back("pg_catalog.num_nulls(" + column_of("w", column) + ") = 1");
    }
    if (contains(erased, column)) {
        tests.push_back(Sql(instance.find_column(column)->ordinal) + " = ANY (w.hdr__erased) IS TRUE");
    }
    return "(" + join(tests, " OR ") + ")";
}

Strings Plan::lacking_in(const pg::Row& row) const {
    Strings lacking;
    if (unknown.empty() && erased.empty()) {
        return lacking;
    }
    const auto ordinals = row.get<Vector<int32>>(rows.shape()->natts - 1);
    for (const catalog::StoredColumn& column : instance.columns) {
        if (contains(ordinals, column.ordinal) || (!column.dropped && contains(unknown, column.name) &&
                                                   row.is_null(SPI_fnumber(rows.shape(), column.name.c_str()) - 1))) {
            lacking.push_back(column.name);
        }
    }
    return lacking;
}

// Ending a row store removes its temporary file.
Plans::~Plans() {
    std::for_each(tables.begin(), tables.end(), [](Plan* plan) { plan->~Plan(); });
}

const Plan& Plans::add(const Instance& instance, const Strings& unknown, const pg::RowStore& states,
                       const pg::RowStore& moves) {
    tables.push_back(pg::make<Plan>(instance, unknown, states, moves));
    return *tables.back();
}

const Plan* Plans::find(Oid leaf) const {
    const auto found =
        std::find_if(tables.begin(), tables.end(), [&](const Plan* plan) { return contains(plan->leaves, leaf); });
    return found == tables.end() ? nullptr : *found;
}

int64 Plans::size() const {
    return std::accumulate(tables.begin(), tables.end(), int64{0},
                           [](int64 sum, const Plan* plan) { return sum + plan->rows.size(); });
}

} // namespace cdc::store::revert
