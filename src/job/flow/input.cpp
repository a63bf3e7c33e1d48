#include "job/flow/input.hpp"

#include "job/file/reader.hpp"
#include "pg/expression.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
}

namespace cdc::job {
namespace {

// The cast that an INSERT would apply; null if the types don't fit. Text that `parses` may stand for any type.
Expr* conversion(const pg::Column& from, const pg::ColumnType& to, bool parses) {
    const auto [type, modifier, collation] = from.type;
    auto* value =
        reinterpret_cast<Node*>(makeVar(1, static_cast<AttrNumber>(from.position + 1), type, modifier, collation, 0));
    Node* converted = coerce_to_target_type(nullptr, value, type, to.type, to.modifier,
                                            parses ? COERCION_PLPGSQL : COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
    assign_expr_collations(nullptr, converted);
    return reinterpret_cast<Expr*>(converted);
}

const pg::Column& place_for(const Flow& flow, const pg::Column& column, const Vector<pg::Column>& places,
                            const String& target) {
    if (flow.by_position) {
        if (static_cast<std::size_t>(column.position) >= places.size()) {
            pg::fail(ERRCODE_DATATYPE_MISMATCH,
                     text("the query has more columns than {}, which takes {}", target, places.size()));
        }
        return places[column.position];
    }
    const pg::Column* place = pg::find_column(places, column.name);
    if (place == nullptr) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no column \"{}\" to write to", target, column.name),
                 {.hint = "Rename it in the query with AS, or pass match_columns => 'position'."});
    }
    return *place;
}

Vector<pg::Column> staged_columns(const Vector<pg::Column>& values) {
    Vector<pg::Column> columns;
    const auto add = [&](const String& name, const pg::ColumnType& type) {
        columns.push_back({.name = name, .type = type, .position = static_cast<int>(columns.size())});
    };
    for (const pg::Column& column : values) {
        add(Input::column_name(columns.size()), column.type);
    }
    add("line", {INT8OID});
    add("record", {TEXTOID});
    add("ignored", {INT4ARRAYOID});
    return columns;
}

bool is_kept_as_it_is(const pg::Column& from, const pg::Column& to) {
    return from.type.type == to.type.type && (to.type.modifier < 0 || to.type.modifier == from.type.modifier);
}

// A number is ignored however many decimals its column shows.
String printed_like(const pg::ColumnType& type, const String& value) {
    String printed = value;
    if (TypeCategory(type.type) == TYPCATEGORY_NUMERIC) {
        pg::attempt([&] { printed = pg::to_text(type.type, pg::from_text(type.type, value, type.modifier)); });
    }
    return printed;
}

// A row that is being put together.
class StagedRow {
public:
    explicit StagedRow(const pg::RowStore& store) : values_(store.shape()->natts), nulls_(store.shape()->natts, true) {}

    void set(std::size_t column, Datum value, bool is_null) {
        values_[column] = value;
        nulls_[column] = is_null;
    }
    void set(std::size_t column, const pg::Value& value) { set(column, value.datum, value.is_null); }
    pg::Row view() const { return {values_.data(), nulls_.data()}; }
    void add_to(pg::RowStore& store) { store.add(values_.data(), nulls_.data()); }

private:
    Vector<Datum> values_;
    Vector<bool> nulls_;
};

} // namespace

Mapping::Mapping(const Flow& flow, const pg::Select& query, const Vector<pg::Column>& target_columns,
                 const String& target)
    : from(query.columns) {
    if (from.empty()) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, "the query has no columns");
    }
    Vector<pg::Column> places;
    std::copy_if(target_columns.begin(), target_columns.end(), std::back_inserter(places),
                 [](const pg::Column& column) { return !column.is_generated; });
    for (const pg::Column& column : from) {
        const pg::Column& place = place_for(flow, column, places, target);
        if (pg::find_column(to, place.name) != nullptr) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("the query has column \"{}\" twice", column.name));
        }
        const auto literal = query.literals.find(column.position);
        const bool is_literal = literal != query.literals.end();
        if (is_literal && literal->second && literal->second != flow.ignore_value) {
            pg::from_text(place.type.base().type, *literal->second);
        }
        // Only text can hold an ignore_value.
        const bool may_hold_marker = flow.ignore_value && TypeCategory(column.type.type) == TYPCATEGORY_STRING;
        conversions.push_back(conversion(column, place.type, is_literal || may_hold_marker));
        if (conversions.back() == nullptr) {
            pg::fail(ERRCODE_DATATYPE_MISMATCH,
                     text("column \"{}\" of {} is of type {}, but the query gives {}", place.name, target,
                          format_type_be(place.type.type), format_type_be(column.type.type)),
                     {.hint = "Cast it in the query."});
        }
        to.push_back(place);
    }
}

Input::Input(const Flow& flow, const Mapping& mapping)
    : flow_(flow), mapping_(mapping), rows_(staged_columns(mapping.to)) {}

void Input::fill(const pg::Select& query, StepLog& log) {
    log.trace(query.text);
    if (!flow_.ignore_value &&
        std::equal(mapping_.from.begin(), mapping_.from.end(), mapping_.to.begin(), is_kept_as_it_is)) {
        gather(query, log, rows_);
    } else {
        pg::RowStore raw(staged_columns(mapping_.from));
        gather(query, log, raw);
        convert(raw, log);
    }
    log.counts.read = rows_.size() + log.counts.rejected;
}

// A row is traced to its line only if it arrives straight from the one file that is open: a sort or a grouping has
// closed the file by then, and a window reads ahead. Without a file, the line is the row's place in the result.
void Input::gather(const pg::Select& query, StepLog& log, pg::RowStore& store) const {
    const std::size_t width = mapping_.size();
    FileWatch watch{log};
    StagedRow staged(store);
    int64 count = 0;
    const auto take = [&](const pg::Row& row) {
        for (std::size_t i = 0; i < width; ++i) {
            staged.set(i, row.datum(static_cast<int>(i)), row.is_null(static_cast<int>(i)));
        }
        const std::optional<int64> line = std::exchange(watch.latest.line, std::nullopt);
        const bool is_traced = line && watch.open_files == 1 && !query.has_windows;
        ++count;
        staged.set(width, is_traced ? line : watch.saw_file ? std::nullopt : std::optional(count));
        staged.set(width + 1,
                   is_traced && log.allows_rejects() ? pg::Value(watch.latest.text) : pg::Value(TEXTOID, 0, true));
        const auto missing = std::find_if(mapping_.key.begin(), mapping_.key.end(),
                                          [&](std::size_t i) { return row.is_null(static_cast<int>(i)); });
        if (missing == mapping_.key.end()) {
            staged.add_to(store);
            return;
        }
        const Origin origin = origin_of(staged.view(), mapping_.from);
        ErrorData* error = pg::attempt([&] {
            pg::fail(ERRCODE_NOT_NULL_VIOLATION, text("key column \"{}\" is NULL", mapping_.to[*missing].name));
        });
        name_line(error, origin);
        log.reject(error, origin);
    };
    watch_files(watch, [&] { pg::for_each_row(query.text, {}, {}, take); });
}

// One subtransaction serves all rows up to the next bad one.
void Input::convert(const pg::RowStore& raw, StepLog& log) {
    const int width = static_cast<int>(mapping_.size());
    const pg::Evaluator evaluator(pg::Scope(staged_columns(mapping_.from)));
    Vector<ExprState*> assignments;
    Vector<std::optional<String>> markers;
    for (int i = 0; i < width; ++i) {
        assignments.push_back(ExecInitExpr(expression_planner(mapping_.conversions[i]), nullptr));
        const bool may_ignore = flow_.ignore_value && !contains(mapping_.key, static_cast<std::size_t>(i));
        markers.push_back(may_ignore ? std::optional(printed_like(mapping_.from[i].type, *flow_.ignore_value))
                                     : std::nullopt);
    }
    StagedRow staged(rows_);
    const pg::Scratch per_row;
    TupleTableSlot* slot = nullptr;
    int column = width;
    const auto convert_row = [&](const pg::Row& row) {
        evaluator.load(row);
        Vector<int32> ignored;
        for (column = 0; column < width; ++column) {
            if (markers[column] && !row.is_null(column) &&
                pg::to_text(mapping_.from[column].type.type, row.datum(column)) == *markers[column]) {
                ignored.push_back(column);
                staged.set(column, 0, true);
            } else {
                const NullableDatum value = evaluator.evaluate(assignments[column]);
                staged.set(column, value.value, value.isnull);
            }
        }
        for (const int carried : {width, width + 1}) {
            staged.set(carried, row.datum(carried), row.is_null(carried));
        }
        staged.set(width + 2, ignored.empty() ? pg::Value(INT4ARRAYOID, 0, true) : pg::Value(ignored));
        staged.add_to(rows_);
    };
    const pg::Scratch per_error;
    raw.rewind();
    for (;; per_error.reset()) {
        const pg::InContext errors(per_error);
        ErrorData* error = pg::attempt([&] {
            for (; (slot = raw.next()) != nullptr; per_row.reset()) {
                const pg::InContext scope(per_row);
                convert_row(pg::Row(slot));
            }
        });
        if (error == nullptr) {
            return;
        }
        if (column == width) {
            ReThrowError(error);
        }
        const Origin origin = origin_of(pg::Row(slot), mapping_.from);
        error->message =
            pstrdup(text("column \"{}\": {}", mapping_.to[std::exchange(column, width)].name, error->message).c_str());
        name_line(error, origin);
        log.reject(error, origin);
    }
}

// A row that has no text from a file is printed as a record.
Origin Input::origin_of(const pg::Row& row, const Vector<pg::Column>& columns) {
    const int width = static_cast<int>(columns.size());
    Origin origin{row.optional<int64>(width), row.get<String>(width + 1)};
    if (origin.text.empty()) {
        Vector<Datum> values;
        Vector<bool> nulls;
        for (int i = 0; i < width; ++i) {
            values.push_back(row.datum(i));
            nulls.push_back(row.is_null(i));
        }
        TupleDesc shape = BlessTupleDesc(pg::shape_with(columns));
        origin.text = pg::to_text(RECORDOID, HeapTupleGetDatum(heap_form_tuple(shape, values.data(), nulls.data())));
    }
    return origin;
}

void name_line(ErrorData* error, const Origin& origin) {
    if (origin.line) {
        error->message = pstrdup(text("line {}: {}", *origin.line, error->message).c_str());
    }
}

} // namespace cdc::job
