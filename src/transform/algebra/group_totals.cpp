#include "transform/algebra/group_totals.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "utils/numeric.h"
}

namespace cdc::transform::algebra {

using Kind = Aggregate::Kind;
using model::Cell;

TotalsLayout::TotalsLayout(const Groups& groups) {
    const auto add = [&](const char* stem, std::size_t number, const pg::ColumnType& type) {
        columns.push_back({.name = text("{}_{}", stem, number + 1), .type = type.base()});
        return columns.back().position = static_cast<int>(columns.size()) - 1;
    };
    for (std::size_t i = 0; i < std::max<std::size_t>(groups.key.size(), 1); ++i) {
        add("key", i, groups.key.empty() ? pg::ColumnType{BOOLOID} : groups.key[i].type);
    }
    key_size = static_cast<int>(columns.size());
    for (std::size_t i = 0; i < groups.aggregates.size(); ++i) {
        add("value", i, groups.aggregates[i].result.type);
    }
    for (std::size_t i = 0; i < groups.aggregates.size(); ++i) {
        ties.push_back(groups.aggregates[i].kind == Kind::extreme ? add("ties", i, {INT8OID}) : -1);
    }
    columns.push_back({.name = "failure", .type = text_type, .position = static_cast<int>(columns.size())});
}

int TotalsLayout::position_of(const Groups& groups, const Attribute& attribute) const {
    if (const auto part = std::ranges::find(groups.key, attribute); part != groups.key.end()) {
        return static_cast<int>(part - groups.key.begin());
    }
    const auto found = std::ranges::find(groups.aggregates, attribute, &Aggregate::result);
    return found != groups.aggregates.end() ? value(found - groups.aggregates.begin()) : failure();
}

GroupTotals::GroupTotals(const Groups& groups, const TotalsLayout& layout)
    : groups_(groups), layout_(layout), precedes_(groups.aggregates.size()),
      cells_(model::make_cells(layout.columns.size())) {
    for (const pg::Column& column : layout.columns) {
        fields_.emplace_back(column.name, column.type);
    }
    for (std::size_t i = 0; i < groups.aggregates.size(); ++i) {
        if (groups.aggregates[i].kind == Kind::extreme) {
            fmgr_info(get_opcode(groups.aggregates[i].precedes), &precedes_[i]);
        }
    }
}

void GroupTotals::set(int position, Cell value) {
    const model::Field& field = fields_[position];
    if (field.by_value) {
        cells_[position] = value;
        return;
    }
    const pg::InContext own(context_);
    const bool is_packed = !value.isnull && field.length == -1;
    const Cell old =
        std::exchange(cells_[position],
                      is_packed ? Cell{PointerGetDatum(PG_DETOAST_DATUM_COPY(value.value)), false} : field.copy(value));
    if (!old.isnull) {
        pfree(DatumGetPointer(old.value));
    }
}

void GroupTotals::load(const pg::Row& row) {
    for (int i = 0; i <= layout_.failure(); ++i) {
        set(i, {row.datum(i), row.is_null(i)});
    }
    is_lost_ = false;
}

void GroupTotals::clear(model::Cells key) {
    for (int i = 0; i <= layout_.failure(); ++i) {
        set(i, i < layout_.key_size ? key[i] : Cell{0, true});
    }
    for (std::size_t i = 0; i < groups_.aggregates.size(); ++i) {
        const Kind kind = groups_.aggregates[i].kind;
        if (kind != Kind::sum) {
            set(kind == Kind::count ? layout_.value(i) : layout_.ties[i], model::int64_cell(0));
        }
    }
    is_lost_ = false;
}

void GroupTotals::add(std::span<const Cell> arguments, bool is_new, bool has_failed) {
    is_lost_ |= has_failed;
    for (std::size_t i = 0; i < groups_.aggregates.size(); ++i) {
        if (arguments[i].isnull) {
            continue;
        }
        if (groups_.aggregates[i].kind == Kind::count) {
            add_to_count(layout_.value(i), is_new ? 1 : -1);
        } else if (groups_.aggregates[i].kind == Kind::sum) {
            add_to_sum(i, arguments[i].value, is_new);
        } else {
            add_to_extreme(i, arguments[i], is_new);
        }
    }
}

void GroupTotals::add_to_sum(std::size_t index, Datum value, bool is_new) {
    const int position = layout_.value(index);
    const Oid type = getBaseType(groups_.aggregates[index].argument->type.type);
    const Cell sum = cells_[position];
    if (type == INT2OID || type == INT4OID) {
        const int64 step = type == INT2OID ? DatumGetInt16(value) : DatumGetInt32(value);
        set(position, model::int64_cell((sum.isnull ? 0 : count_at(position)) + (is_new ? step : -step)));
        return;
    }
    Numeric step = type == INT8OID ? int64_to_numeric(DatumGetInt64(value)) : DatumGetNumeric(value);
    is_lost_ |= !is_new && (numeric_is_nan(step) || numeric_is_inf(step));
    const Datum before = sum.isnull ? NumericGetDatum(int64_to_numeric(0)) : sum.value;
    set(position, {DirectFunctionCall2(is_new ? numeric_add : numeric_sub, before, NumericGetDatum(step)), false});
}

// Which of several equal values is the extreme is for the aggregate's own order to say.
void GroupTotals::add_to_extreme(std::size_t index, Cell value, bool is_new) {
    const int position = layout_.value(index);
    const Cell extreme = cells_[position];
    const auto precedes = [&](Cell a, Cell b) {
        return DatumGetBool(
            FunctionCall2Coll(&precedes_[index], groups_.aggregates[index].argument->type.collation, a.value, b.value));
    };
    if (is_new && (extreme.isnull || precedes(value, extreme))) {
        set(position, value);
        set(layout_.ties[index], model::int64_cell(1));
    } else if (!extreme.isnull && fields_[position].same(value, extreme)) {
        add_to_count(layout_.ties[index], is_new ? 1 : -1);
        is_lost_ |= count_at(layout_.ties[index]) <= 0;
    } else {
        is_lost_ |= extreme.isnull || !precedes(extreme, value);
    }
}

bool GroupTotals::settle() {
    if (!cells_[layout_.failure()].isnull || is_lost_) {
        return false;
    }
    for (std::size_t i = 0; i < groups_.aggregates.size(); ++i) {
        const Aggregate& sum = groups_.aggregates[i];
        if (sum.kind == Kind::sum && count_at(layout_.value(sum.count)) == 0) {
            set(layout_.value(i), {0, true});
        }
    }
    return true;
}

} // namespace cdc::transform::algebra
