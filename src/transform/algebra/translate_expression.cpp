// Expressions, and the subqueries within them.
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "transform/algebra/deparse.hpp"
#include "transform/algebra/translator.hpp"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
}

namespace cdc::transform::algebra {
namespace {

Condition null_test(const Term* value) {
    Term* test = (Phrase() << value << is_null({})).as_boolean();
    test->own_label = pstrdup(text("{} IS NULL", value->label()).c_str());
    return {.test = test, .null_value = value};
}

} // namespace

// A later result is one of a later step of the query, and stands in place of an earlier one.
const Term* Level::result_of(const Node* node) const {
    const auto found =
        std::find_if(results.rbegin(), results.rend(), [&](const auto& result) { return equal(result.first, node); });
    return found == results.rend() ? nullptr : found->second;
}

const Term* Translator::term(void* expression, Level& level) {
    return deparse(static_cast<Node*>(expression), [&](Node* node) -> const Term* {
        if (const Term* known = level.result_of(node)) {
            return known;
        }
        if (IsA(node, Var)) {
            return column(reinterpret_cast<Var*>(node), level);
        }
        if (IsA(node, Param)) {
            return level.subquery_columns->at(reinterpret_cast<Param*>(node)->paramid - 1);
        }
        if (IsA(node, Aggref) || IsA(node, GroupingFunc)) {
            refuse_construct(IsA(node, Aggref) ? "an aggregate of an enclosing query" : "GROUPING");
        }
        if (IsA(node, FieldSelect)) {
            const auto* row = reinterpret_cast<Node*>(reinterpret_cast<FieldSelect*>(node)->arg);
            if (exprType(row) == RECORDOID && (IsA(row, Var) || IsA(row, SubLink))) {
                refuse_construct("a field of a subquery's row of no named type");
            }
        }
        return IsA(node, SubLink) ? sublink(reinterpret_cast<SubLink*>(node), level, false) : nullptr;
    });
}

const Term* Translator::column(const Var* reference, Level& level) {
    Level* own = &level;
    for (Index up = 0; up < reference->varlevelsup; ++up) {
        own = own->outer;
    }
    const Term* value = own->columns.at(static_cast<int>(reference->varno)).at(reference->varattno);
    if (!own->grouped || own->grouped->contains(value)) {
        return own->grouped ? own->grouped->at(value) : value;
    }
    // A column of USING may be an expression of columns that are grouped by.
    const RangeTblEntry* entry = rt_fetch(reference->varno, own->query->rtable);
    if (entry->rtekind != RTE_JOIN || reference->varattno == InvalidAttrNumber) {
        refuse_construct("a whole row that is not grouped by");
    }
    return term(list_nth(entry->joinaliasvars, reference->varattno - 1), *own);
}

// If `is_condition` is set, false and NULL are all the same to the caller.
const Term* Translator::sublink(const SubLink* link, Level& level, bool is_condition) {
    const bool was_careful = std::exchange(builder_.is_careful, false);
    const bool was_in_expression = std::exchange(is_in_expression_, true);
    Table table = table_of(reinterpret_cast<Query*>(link->subselect), &level);
    Projection projection(builder_, table.rows);
    const Term* result = nullptr;
    const auto value_of = [&](const Term* value, const Sql& keyword) {
        const Attribute output = projection.add(value);
        projection.finish();
        const auto* subquery = pg::make<Subquery>(Subquery{table.rows.source, output});
        const pg::ColumnType type = type_of(reinterpret_cast<const Node*>(link));
        // After ANY, an array without a cast would be read as the rows of a subquery.
        const Sql cast = type_is_array_domain(type.type) ? "::" + type.base().name() : Sql();
        Term* whole = (Phrase() << keyword << term_of(*subquery) << cast).as(type);
        whole->can_fail |= !table.rows.source->identity.empty(); // there may be several rows
        return whole;
    };
    if (link->subLinkType == EXISTS_SUBLINK) {
        result = exists(table.rows.source);
    } else if (link->subLinkType == EXPR_SUBLINK || link->subLinkType == ARRAY_SUBLINK) {
        result = value_of(table.columns.front(), link->subLinkType == ARRAY_SUBLINK ? Sql("ARRAY") : Sql());
    } else {
        const Terms* enclosing = std::exchange(level.subquery_columns, &table.columns);
        result = link->subLinkType == ROWCOMPARE_SUBLINK ? value_of(term(link->testexpr, level), {})
                                                         : quantified(link, table, level, is_condition);
        level.subquery_columns = enclosing;
    }
    builder_.is_careful = was_careful;
    is_in_expression_ = was_in_expression;
    return result;
}

// ANY and ALL become tests of EXISTS, whose conditions say which of the subquery's rows matter, and may use its
// indexes.
const Term* Translator::quantified(const SubLink* link, const Table& table, Level& level, bool is_condition) {
    Operator* source = table.rows.source;
    const Conditions test = conditions(link->testexpr, level);
    Terms parts;
    for (const Condition& each : test) {
        parts.push_back(each.test);
    }
    const Term* whole = Phrase().list(parts, " AND ").as_boolean();
    const bool is_any = link->subLinkType == ANY_SUBLINK;
    const Condition& first = test.front();
    const bool is_simple = test.size() == 1 && first.left != nullptr;
    const Condition opposite = is_simple && get_negator(first.comparison) != InvalidOid
                                   ? compare(first.left, get_negator(first.comparison), first.right)
                                   : Condition{(Phrase() << "NOT " << whole).as_boolean()};
    const Term* is_decided = exists(source, is_any ? test : Conditions{opposite});
    Phrase result;
    if (is_any && is_condition) {
        result << is_decided;
    } else {
        result << "CASE WHEN " << is_decided << " THEN " << (is_any ? Sql("true") : Sql("false"));
        for (const Term* unknown : is_simple ? Terms{first.left, first.right} : Terms{whole}) {
            if (!unknown->attribute || !source->not_null.contains(*unknown->attribute)) {
                result << " WHEN " << exists(source, {null_test(unknown)}) << " THEN NULL";
            }
        }
        result << " ELSE " << (is_any ? Sql("false") : Sql("true")) << " END";
    }
    Term* answer = result.as_boolean();
    answer->own_label = pstrdup(text("({} for {} row of a subquery)", label_of(test), is_any ? "any" : "each").c_str());
    return answer;
}

Conditions Translator::conditions(Node* expression, Level& level) {
    check_stack_depth();
    if (expression == nullptr) {
        return {};
    }
    if (const Term* known = level.result_of(expression)) {
        return {{known}};
    }
    if (is_andclause(expression)) {
        Conditions all;
        for (Node* part : elements<Node>(reinterpret_cast<BoolExpr*>(expression)->args)) {
            const Conditions more = conditions(part, level);
            all.insert(all.end(), more.begin(), more.end());
        }
        return all;
    }
    if (const auto* test = reinterpret_cast<OpExpr*>(expression);
        is_opclause(expression) && is_comparison(test->opno)) {
        const Term* left = term(linitial(test->args), level);
        return {compare(left, test->opno, term(lsecond(test->args), level))};
    }
    return {{IsA(expression, SubLink) ? sublink(reinterpret_cast<SubLink*>(expression), level, true)
                                      : term(expression, level)}};
}

} // namespace cdc::transform::algebra
