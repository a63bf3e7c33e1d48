#include "store/live/scan_conditions.hpp"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/date.h"
}

namespace cdc::store {
namespace {

// An LSN is a commit time. Narrower integers are widened in a Datum.
Lsn as_lsn(Datum value, Oid type) {
    int overflow = 0;
    const int64 number = type == DATEOID ? date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow)
                         : type == TIMESTAMPOID
                             ? timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow)
                             : DatumGetInt64(value);
    return std::clamp<Lsn>(number, no_lsn, last_lsn - 1);
}

// From the lowest of a value, or of an array's values, to the highest.
capture::Range range_of(Datum value, Oid type) {
    const Oid element_type = get_element_type(type);
    if (element_type == InvalidOid) {
        const Lsn lsn = as_lsn(value, type);
        return {lsn - 1, lsn};
    }
    capture::Range range{last_lsn - 1, no_lsn};
    ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(value), 0, nullptr);
    NullableDatum element{};
    while (array_iterate(elements, &element.value, &element.isnull)) {
        if (!element.isnull) {
            const Lsn lsn = as_lsn(element.value, element_type);
            range = {std::min(range.after, lsn - 1), std::max(range.through, lsn)};
        }
    }
    return range;
}

} // namespace

ScanConditions::ScanConditions(ForeignScanState* node, const catalog::Instance& instance, const VersionLayout& layout)
    : node_(node), instance_(instance), layout_(layout), key_(instance.key_indexes()),
      row_(ExecInitExtraTupleSlot(node->ss.ps.state, node->ss.ss_currentRelation->rd_att, &TTSOpsVirtual)),
      per_row_(CreateExprContext(node->ss.ps.state)), per_rescan_(CreateExprContext(node->ss.ps.state)),
      given_(capture::Image::allocate(instance.columns.size())) {
    const auto& plan = *reinterpret_cast<ForeignScan*>(node->ss.ps.plan);
    const List* strategies = plan_part(plan, bound_strategies);
    for (int i = 0; i < list_length(strategies); ++i) {
        auto* value = static_cast<Expr*>(list_nth(plan_expressions(plan, bound_values), i));
        bounds_.push_back({ExecInitExpr(value, &node->ss.ps), list_nth_int(strategies, i)});
    }
    commit_condition_ = ExecInitQual(plan_expressions(plan, commit_conditions), &node->ss.ps);
    key_condition_ = ExecInitQual(plan_expressions(plan, key_conditions), &node->ss.ps);
    prepare_given_key(plan_expressions(plan, key_values), plan_part(plan, key_operators));
}

void ScanConditions::prepare_given_key(const List* values, const List* operators) {
    bool can_hash = true;
    for (int i = 0; i < list_length(values); ++i) {
        GivenColumn given{key_[i], ExecInitExpr(static_cast<Expr*>(list_nth(values, i)), &node_->ss.ps), {}};
        if (const Oid compare = list_nth_oid(operators, 2 * i + 1); compare != InvalidOid) {
            fmgr_info(compare, &given.compare);
        } else {
            listed_column_ = key_[i];
        }
        given_columns_.push_back(given);
        given_positions_.push_back(layout_.position(key_[i]));
        Oid of_column = InvalidOid;
        Oid of_value = InvalidOid;
        const Oid equality = list_nth_oid(operators, 2 * i);
        can_hash = can_hash && op_hashjoinable(equality, instance_.columns[key_[i]].type.type) &&
                   get_op_hash_functions(equality, &of_column, &of_value);
        if (can_hash) {
            column_hash_.add(instance_, key_[i], of_column);
            value_hash_.add(instance_, key_[i], of_value);
        }
    }
    if (!can_hash) {
        column_hash_ = {};
    }
}

capture::Range ScanConditions::range() const {
    capture::Range range;
    for (const Bound& bound : bounds_) {
        ResetExprContext(per_row_);
        const pg::InContext scope(per_row_->ecxt_per_tuple_memory);
        bool is_null = false;
        const Datum value = ExecEvalExpr(bound.value, per_row_, &is_null);
        if (is_null) {
            return {no_lsn, no_lsn};
        }
        const auto [before_lowest, highest] =
            range_of(value, getBaseType(exprType(reinterpret_cast<Node*>(bound.value->expr))));
        if (bound.strategy >= BTEqualStrategyNumber) {
            range.after = std::max(range.after, before_lowest + (bound.strategy == BTGreaterStrategyNumber ? 1 : 0));
        }
        if (bound.strategy <= BTEqualStrategyNumber) {
            range.through = std::min(range.through, highest - (bound.strategy == BTLessStrategyNumber ? 1 : 0));
        }
    }
    return range;
}

bool ScanConditions::wants_commit(Lsn lsn, TimestampTz time) const {
    const pg::NewRow row(row_);
    row.set(layout_.position(Header::lsn), Int64GetDatum(lsn));
    row.set(layout_.position(Header::from), TimestampTzGetDatum(time));
    per_row_->ecxt_scantuple = row.finish();
    return ExecQualAndReset(commit_condition_, per_row_);
}

bool ScanConditions::wants_key(const capture::Image& image) const {
    const pg::NewRow row(row_);
    for (const int i : key_) {
        row.set(layout_.position(i), image.values[i], image.nulls[i]);
    }
    per_row_->ecxt_scantuple = row.finish();
    return ExecQualAndReset(key_condition_, per_row_);
}

bool ScanConditions::find_given_key() {
    ResetExprContext(per_rescan_);
    return std::ranges::all_of(given_columns_, [&](const GivenColumn& given) {
        given_.values[given.column] = ExecEvalExprSwitchContext(given.value, per_rescan_, &given_.nulls[given.column]);
        return !given_.nulls[given.column];
    });
}

Vector<uint32> ScanConditions::hashes_of_given_keys() const {
    if (!listed_column_) {
        return {hash_of_given_key()};
    }
    Vector<uint32> hashes;
    const pg::InContext scope(per_rescan_->ecxt_per_tuple_memory);
    const capture::Image key = capture::Image::allocate(instance_.columns.size());
    for (const GivenColumn& given : given_columns_) {
        key.values[given.column] = given_.values[given.column];
        key.nulls[given.column] = false;
    }
    const int listed = *listed_column_;
    ArrayType* list = DatumGetArrayTypeP(given_.values[listed]);
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(ARR_ELEMTYPE(list), &length, &by_value);
    Vector<std::pair<uint32, Datum>> values;
    ArrayIterator elements = array_create_iterator(list, 0, nullptr);
    while (array_iterate(elements, &key.values[listed], &key.nulls[listed])) {
        if (!key.nulls[listed]) {
            values.emplace_back(value_hash_.of(key), key.values[listed]);
        }
    }
    std::sort(values.begin(), values.end());
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (i == 0 || !datumIsEqual(values[i - 1].second, values[i].second, by_value, length)) {
            hashes.push_back(values[i].first);
        }
    }
    return hashes;
}

int ScanConditions::compare_with_given_key(const Datum* key) const {
    for (const GivenColumn& given : given_columns_) {
        const Oid collation = instance_.columns[given.column].type.collation;
        if (const int order =
                DatumGetInt32(FunctionCall2Coll(&given.compare, collation, *key++, given_.values[given.column]));
            order != 0) {
            return order;
        }
    }
    return 0;
}

} // namespace cdc::store
