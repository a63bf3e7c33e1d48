#include "transform/query/keys.hpp"

#include "transform/query/images.hpp"

extern "C" {
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace cdc::transform {

using namespace tree;

namespace {

// An expression without the names that joins give to columns, and without the casts that only rename a type.
Node* plain(const Level& level, Node* value) {
    if (IsA(value, RelabelType) && castNode(RelabelType, value)->relabelformat == COERCE_IMPLICIT_CAST) {
        return plain(level, node(castNode(RelabelType, value)->arg));
    }
    if (const auto* column = reinterpret_cast<Var*>(value); IsA(value, Var) && column->varlevelsup == 0) {
        if (const RangeTblEntry* entry = level.entry(static_cast<int>(column->varno));
            entry->rtekind == RTE_JOIN && column->varattno > 0) {
            return plain(level, static_cast<Node*>(list_nth(entry->joinaliasvars, column->varattno - 1)));
        }
    }
    return value;
}

// From PostgreSQL 16 on, a column above an outer join is not equal() to the same column within it.
bool is_same_value(Node* a, Node* b) {
    if (!IsA(a, Var) || !IsA(b, Var)) {
        return equal(a, b);
    }
    const Var* left = castNode(Var, a);
    const Var* right = castNode(Var, b);
    return left->varno == right->varno && left->varattno == right->varattno && left->varlevelsup == right->varlevelsup;
}

bool is_among(Node* value, const Nodes& values) {
    return std::ranges::any_of(values, [&](Node* each) { return is_same_value(each, value); });
}

Nodes conjuncts(Node* condition) {
    if (!is_andclause(condition)) {
        return condition == nullptr ? Nodes() : Nodes{condition};
    }
    Nodes all;
    for (Node* part : elements<Node>(castNode(BoolExpr, condition)->args)) {
        std::ranges::copy(conjuncts(part), std::back_inserter(all));
    }
    return all;
}

// Whether a comparison is the equality by which a value would be grouped.
bool is_own_equality(const OpExpr& comparison, Node* value) {
    const auto is_exact = [](Oid collation) {
        return collation == InvalidOid || get_collation_isdeterministic(collation);
    };
    const Oid family = lookup_type_cache(exprType(value), TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    return family != InvalidOid && get_op_opfamily_strategy(comparison.opno, family) == BTEqualStrategyNumber &&
           (comparison.inputcollid == exprCollation(value) ||
            (is_exact(comparison.inputcollid) && is_exact(exprCollation(value))));
}

std::optional<std::pair<Node*, Node*>> equated(const Level& level, Node* condition) {
    const auto* comparison = reinterpret_cast<OpExpr*>(condition);
    if (!IsA(condition, OpExpr) || list_length(comparison->args) != 2) {
        return std::nullopt;
    }
    Node* left = plain(level, static_cast<Node*>(linitial(comparison->args)));
    Node* right = plain(level, static_cast<Node*>(lsecond(comparison->args)));
    return is_own_equality(*comparison, left) && is_own_equality(*comparison, right)
               ? std::optional(std::pair(left, right))
               : std::nullopt;
}

// Whether an outer join within an item of FROM can give NULLs for an entry; nothing if the item lacks the entry.
std::optional<bool> is_nullable_in(Node* item, int index) {
    if (IsA(item, RangeTblRef)) {
        return castNode(RangeTblRef, item)->rtindex == index ? std::optional(false) : std::nullopt;
    }
    if (const auto* join = reinterpret_cast<JoinExpr*>(item); IsA(item, JoinExpr)) {
        const std::optional<bool> left = is_nullable_in(join->larg, index);
        const std::optional<bool> found = left ? left : is_nullable_in(join->rarg, index);
        return found ? std::optional(*found || join->jointype == JOIN_FULL ||
                                     join->jointype == (left ? JOIN_RIGHT : JOIN_LEFT))
                     : std::nullopt;
    }
    for (Node* each : elements<Node>(castNode(FromExpr, item)->fromlist)) {
        if (const std::optional<bool> found = is_nullable_in(each, index)) {
            return found;
        }
    }
    return std::nullopt;
}

bool has_one_row_at_most(const Query* query) {
    Node* limit = query->limitCount == nullptr ? nullptr : strip_implicit_coercions(query->limitCount);
    const auto* count = reinterpret_cast<Const*>(limit);
    return limit != nullptr && IsA(limit, Const) && !count->constisnull && count->consttype == INT4OID &&
           DatumGetInt32(count->constvalue) <= 1 && query->limitOption != LIMIT_OPTION_WITH_TIES;
}

} // namespace

// What else two joined rows agree in, given that they agree in some values.
class Keys::Deduction {
public:
    Deduction(Keys& keys, const Level& level, const Nodes& values) : keys_(keys), level_(level) {
        for (Node* value : values) {
            values_.push_back(plain(level, value));
        }
    }

    // Whether they are the same row of an item of FROM.
    bool settle(Node* item) {
        for (std::size_t before = SIZE_MAX; std::exchange(before, progress()) != progress();) {
            if (step(item)) {
                return true;
            }
        }
        return false;
    }

    bool knows(Node* expression) const {
        Node* value = plain(level_, expression);
        if (is_among(value, values_)) {
            return true;
        }
        bool is_known = !contain_aggs_of_level(value, 0) && !contain_windowfuncs(value) && !IsA(value, GroupingFunc);
        for_each_column(value, 0, [&](Var* column) { is_known &= rows_.contains(static_cast<int>(column->varno)); });
        return is_known;
    }

private:
    std::size_t progress() const { return values_.size() + rows_.size(); }

    bool step(Node* item) {
        check_stack_depth();
        if (IsA(item, RangeTblRef)) {
            return step_entry(castNode(RangeTblRef, item)->rtindex);
        }
        if (IsA(item, FromExpr)) {
            return step_inner(elements<Node>(castNode(FromExpr, item)->fromlist), castNode(FromExpr, item)->quals);
        }
        const JoinExpr* join = castNode(JoinExpr, item);
        switch (join->jointype) {
        case JOIN_INNER:
            return step_inner({join->larg, join->rarg}, join->quals);
        case JOIN_LEFT: // one row of the preserved side has either matches or a single row of NULLs
            return step(join->larg) && step_inner({join->rarg}, join->quals);
        case JOIN_RIGHT:
            return step(join->rarg) && step_inner({join->larg}, join->quals);
        default:
            return step_full(*join);
        }
    }

    bool step_inner(const Nodes& items, Node* condition) {
        for (Node* part : conjuncts(condition)) {
            if (const auto sides = equated(level_, part); sides && knows(sides->first) != knows(sides->second)) {
                values_.push_back(knows(sides->first) ? sides->second : sides->first);
            }
        }
        bool is_same = true;
        for (Node* item : items) {
            is_same &= step(item);
        }
        return is_same;
    }

    // The values must tell which sides a row has. They do if they have a column of one side that is never NULL there.
    // Or they have each column that USING has merged, and then both sides have the same rows with those values.
    bool step_full(const JoinExpr& join) {
        if (!IsA(join.larg, RangeTblRef) || !IsA(join.rarg, RangeTblRef)) {
            return false;
        }
        const int left = castNode(RangeTblRef, join.larg)->rtindex;
        const int right = castNode(RangeTblRef, join.rarg)->rtindex;
        const auto shows_side = [&](Node* value) {
            const auto* column = reinterpret_cast<Var*>(value);
            const int index = IsA(value, Var) && column->varlevelsup == 0 ? static_cast<int>(column->varno) : 0;
            return (index == left || index == right) && column->varattno > 0 &&
                   keys_.column_is_never_null(level_, *level_.entry(index),
                                              position_in(*level_.entry(index), column->varattno));
        };
        Nodes merged;
        const bool is_merged = std::ranges::all_of(conjuncts(join.quals), [&](Node* part) {
            const auto sides = equated(level_, part);
            if (!sides || !shows_side(sides->first) || !shows_side(sides->second) ||
                castNode(Var, sides->first)->varno == castNode(Var, sides->second)->varno) {
                return false;
            }
            merged.insert(merged.end(), {sides->first, sides->second});
            return knows_first_of({sides->first, sides->second});
        });
        Deduction both(*this);
        if (is_merged) {
            both.values_.insert(both.values_.end(), merged.begin(), merged.end());
        }
        if (std::ranges::none_of(both.values_, shows_side) || !both.step_entry(left) || !both.step_entry(right)) {
            return false;
        }
        rows_.insert({left, right});
        return true;
    }

    bool knows_first_of(const Nodes& pair) const {
        return std::ranges::any_of(values_, [&](Node* value) {
            const Nodes parts =
                IsA(value, CoalesceExpr) ? elements<Node>(castNode(CoalesceExpr, value)->args) : Nodes();
            return parts.size() == 2 && is_among(pair[0], parts) && is_among(pair[1], parts);
        });
    }

    // The key of a lateral entry holds only among the rows that it gives for one row of those that it reads.
    bool step_entry(int index) {
        if (rows_.contains(index)) {
            return true;
        }
        const RangeTblEntry& entry = *level_.entry(index);
        bool has_same_arguments = true;
        const auto require = [&](Var* column) {
            has_same_arguments &= rows_.contains(static_cast<int>(column->varno));
        };
        if (entry.lateral) {
            for_each_column(node(entry.subquery), 1, require);
            for_each_column(node(entry.functions), 0, require);
        }
        Set<int> positions;
        for (Node* value : values_) {
            if (const auto* column = reinterpret_cast<Var*>(value); IsA(value, Var) && column->varlevelsup == 0 &&
                                                                    static_cast<int>(column->varno) == index &&
                                                                    column->varattno > 0) {
                positions.insert(position_in(entry, column->varattno));
            }
        }
        return has_same_arguments && keys_.identify_entry(level_, entry, positions) && rows_.insert(index).second;
    }

    Keys& keys_;
    const Level& level_;
    Nodes values_;
    Set<int> rows_; // the entries of which they have the same row
};

bool Keys::identify_joined_rows(const Level& level, const Nodes& values) {
    return Deduction(*this, level, values).settle(node(level.query->jointree));
}

bool Keys::identify_groups(const Level& level, const Nodes& values) {
    const Query* query = level.query;
    if (!is_grouped(query)) {
        return identify_joined_rows(level, values);
    }
    Deduction deduction(*this, level, values);
    deduction.settle(node(query->jointree));
    return query->groupingSets == NIL && std::ranges::all_of(expressions_of(query->groupClause, query->targetList),
                                                             [&](Node* group) { return deduction.knows(group); });
}

bool Keys::identify_result(const Level& level, const Nodes& values) {
    const Query* query = level.query;
    const auto has_all = [&](List* clauses) {
        return std::ranges::all_of(expressions_of(clauses, query->targetList),
                                   [&](Node* each) { return IsA(each, Const) || is_among(each, values); });
    };
    if (query->setOperations != nullptr) {
        Set<int> positions;
        for (const TargetEntry* target : outputs_of(query)) {
            if (is_among(node(target->expr), values)) {
                positions.insert(target->resno - 1);
            }
        }
        return identify_set(level, query->setOperations, positions);
    }
    if (query->distinctClause != NIL && has_all(query->distinctClause) &&
        !(query->hasDistinctOn && query->hasTargetSRFs)) {
        return true;
    }
    const auto numbers_partition = [&](Node* value) {
        const auto* call = reinterpret_cast<WindowFunc*>(value);
        return IsA(value, WindowFunc) && call->winfnoid == F_ROW_NUMBER &&
               std::ranges::any_of(elements<WindowClause>(query->windowClause), [&](const WindowClause* window) {
                   return window->winref == call->winref && has_all(window->partitionClause);
               });
    };
    return !query->hasTargetSRFs && (std::ranges::any_of(values, numbers_partition) || identify_groups(level, values));
}

bool Keys::identify_set(const Level& level, Node* operation, const Set<int>& positions) {
    if (IsA(operation, RangeTblRef)) {
        return identify_entry(level, *level.entry(castNode(RangeTblRef, operation)->rtindex), positions);
    }
    const SetOperationStmt* set = castNode(SetOperationStmt, operation);
    return (!set->all && std::ssize(positions) == list_length(set->colTypes)) ||
           (set->op != SETOP_UNION && identify_set(level, set->larg, positions));
}

bool Keys::identify_entry(const Level& level, const RangeTblEntry& entry, const Set<int>& positions) {
    if (const std::optional<int> input = input_of(entry)) {
        return std::ranges::all_of(inputs_[*input]->key, [&](int part) { return positions.contains(part); });
    }
    const std::optional<Level> inner = level.behind(entry);
    if (!inner) {
        return entry.funcordinality && positions.contains(list_length(entry.eref->colnames) - 1);
    }
    const std::pair<const Query*, Set<int>> question(inner->query, positions);
    if (!answers_.contains(question)) {
        const Vector<TargetEntry*> outputs = outputs_of(inner->query);
        Nodes values;
        for (const int position : positions) {
            if (position < std::ssize(outputs)) { // SEARCH and CYCLE add columns
                values.push_back(node(outputs[position]->expr));
            }
        }
        const bool answer = has_one_row_at_most(inner->query) || identify_result(*inner, values);
        answers_.emplace(question, answer);
    }
    return answers_.at(question);
}

std::optional<Vector<int>> Keys::default_key(Query* query) {
    const Level level{query};
    Nodes outputs;
    for (const TargetEntry* target : outputs_of(query)) {
        outputs.push_back(node(target->expr));
    }
    const auto suffice = [&](const Nodes& values) { return identify_result(level, values); };
    const auto can_be_key = [&](Node* value) { return is_orderable(exprType(value)) && contains(outputs, value); };
    Nodes key =
        expressions_of(query->distinctClause != NIL ? query->distinctClause : query->groupClause, query->targetList);
    if (key.empty() || !std::ranges::all_of(key, can_be_key) || !suffice(key)) {
        key.clear();
        std::ranges::copy_if(outputs, std::back_inserter(key), can_be_key);
        if (!suffice(key)) {
            return has_one_row_at_most(query) ? std::optional(Vector<int>()) : std::nullopt;
        }
        key = fewest_of(key, suffice);
    }
    Vector<int> positions;
    for (int i = 0; i < std::ssize(outputs); ++i) {
        if (contains(key, outputs[i])) {
            positions.push_back(i);
        }
    }
    return positions;
}

bool Keys::is_never_null(const Level& level, Node* value) const {
    check_stack_depth();
    value = plain(level, value);
    if (IsA(value, Const)) {
        return !castNode(Const, value)->constisnull;
    }
    if (IsA(value, Aggref)) {
        return castNode(Aggref, value)->aggfnoid == F_COUNT_ || castNode(Aggref, value)->aggfnoid == F_COUNT_ANY;
    }
    if (IsA(value, WindowFunc)) {
        return castNode(WindowFunc, value)->winfnoid == F_ROW_NUMBER;
    }
    if (level.query->groupingSets != NIL) {
        return false;
    }
    if (IsA(value, CoalesceExpr)) {
        return std::ranges::any_of(elements<Node>(castNode(CoalesceExpr, value)->args),
                                   [&](Node* each) { return is_never_null(level, each); });
    }
    const auto* column = reinterpret_cast<Var*>(value);
    if (!IsA(value, Var) || column->varlevelsup != 0 || column->varattno <= 0) {
        return false;
    }
    const int index = static_cast<int>(column->varno);
    if (level.query->setOperations != nullptr) {
        return std::ranges::all_of(entries_read(level.query), [&](int branch) {
            return column_is_never_null(level, *level.entry(branch), column->varattno - 1);
        });
    }
    return !is_nullable_in(node(level.query->jointree), index).value_or(true) &&
           column_is_never_null(level, *level.entry(index), position_in(*level.entry(index), column->varattno));
}

bool Keys::column_is_never_null(const Level& level, const RangeTblEntry& entry, int position) const {
    if (const std::optional<int> input = input_of(entry)) {
        return inputs_[*input]->columns[position].not_null;
    }
    const std::optional<Level> inner = level.behind(entry);
    const Vector<TargetEntry*> outputs = inner ? outputs_of(inner->query) : Vector<TargetEntry*>();
    return inner && position < std::ssize(outputs) && is_never_null(*inner, node(outputs[position]->expr));
}

Nodes fewest_of(Nodes values, FunctionRef<bool(const Nodes&)> suffice) {
    for (auto i = std::ssize(values); i-- > 0;) {
        Nodes fewer = values;
        fewer.erase(fewer.begin() + i);
        if (suffice(fewer)) {
            values = fewer;
        }
    }
    return values;
}

} // namespace cdc::transform
