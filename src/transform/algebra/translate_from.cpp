// The FROM and WHERE clauses.
#include "pg/compat_query.hpp"
#include "pg/memory.hpp"
#include "transform/algebra/translator.hpp"

extern "C" {
#include "parser/parsetree.h"
}

namespace cdc::transform::algebra {
namespace {

String column_name_in(const RangeTblEntry* entry, std::size_t position) {
    return static_cast<const ::String*>(list_nth(entry->eref->colnames, static_cast<int>(position)))->sval;
}

} // namespace

// Inner joins are taken together, since WHERE may hold what joins them.
Rows Translator::from(Node* clause, Level& level) {
    Vector<Rows> parts;
    Conditions all;
    add_joined(clause, level, parts, all);
    if (parts.empty()) {
        parts.push_back(values_table(Vector<Terms>(1), {}).rows);
    }
    return builder_.join_all(parts, all);
}

void Translator::add_joined(Node* clause, Level& level, Vector<Rows>& parts, Conditions& all) {
    check_stack_depth();
    const auto add_conditions = [&](Node* expression) {
        const Conditions more = conditions(expression, level);
        all.insert(all.end(), more.begin(), more.end());
    };
    if (IsA(clause, RangeTblRef)) {
        const int index = reinterpret_cast<RangeTblRef*>(clause)->rtindex;
        const Table table = entry_table(rt_fetch(index, level.query->rtable), level);
        name_columns(index, table.columns, level);
        parts.push_back(table.rows);
        return;
    }
    if (IsA(clause, FromExpr)) {
        const auto* list = reinterpret_cast<FromExpr*>(clause);
        for (Node* item : elements<Node>(list->fromlist)) {
            add_joined(item, level, parts, all);
        }
        add_conditions(list->quals);
        return;
    }
    const auto* join = reinterpret_cast<JoinExpr*>(clause);
    if (join->jointype == JOIN_INNER) {
        add_joined(join->larg, level, parts, all);
        add_joined(join->rarg, level, parts, all);
        add_conditions(join->quals);
    } else {
        parts.push_back(outer_join(join, level));
    }
    Terms columns;
    for (Node* value : elements<Node>(rt_fetch(join->rtindex, level.query->rtable)->joinaliasvars)) {
        columns.push_back(term(value, level));
    }
    name_columns(join->rtindex, columns, level);
}

Rows Translator::outer_join(const JoinExpr* join, Level& level) {
    const bool is_mirrored = join->jointype == JOIN_RIGHT;
    Node* kept = is_mirrored ? join->rarg : join->larg;
    const Rows left = join->jointype == JOIN_FULL ? nullable_side(kept, level) : from(kept, level);
    const Rows right = nullable_side(is_mirrored ? join->larg : join->rarg, level);
    return builder_.join(left, right, conditions(join->quals, level), is_mirrored ? JOIN_LEFT : join->jointype);
}

// Its columns are computed before the join, since they are NULL in a row without a match whatever their terms give.
Rows Translator::nullable_side(Node* clause, Level& level) {
    const Map<int, Terms> others = level.columns;
    Rows rows = from(clause, level);
    Projection projection(builder_, rows);
    Map<const Term*, const Term*> computed;
    for (auto& [index, columns] : level.columns) {
        for (const Term*& value : columns) {
            if (value == nullptr || others.contains(index)) {
                continue;
            }
            if (!computed.contains(value)) {
                Term* own = pg::make<Term>(*term_of(projection.add(value)));
                own->equal_attribute = value->equal_attribute;
                computed.emplace(value, own);
            }
            value = computed.at(value);
        }
    }
    projection.finish();
    return rows;
}

Table Translator::entry_table(const RangeTblEntry* entry, Level& level) {
    if (entry->rtekind == RTE_FUNCTION || entry->rtekind == RTE_TABLEFUNC) {
        refuse_construct("a function in FROM");
    }
    if (entry->lateral) {
        refuse_construct("LATERAL");
    }
    if (entry->rtekind == RTE_SUBQUERY) {
        return table_of(entry->subquery, &level);
    }
    if (entry->rtekind == RTE_VALUES) {
        Vector<Terms> rows;
        for (const List* row : elements<List>(entry->values_lists)) {
            rows.emplace_back();
            for (Node* value : elements<Node>(row)) {
                if (!rows.back().emplace_back(term(value, level))->subqueries.empty()) {
                    refuse_construct("a subquery in VALUES");
                }
            }
        }
        Vector<pg::ColumnType> types;
        for (int i = 0; i < list_length(entry->coltypes); ++i) {
            types.push_back({list_nth_oid(entry->coltypes, i), list_nth_int(entry->coltypmods, i),
                             list_nth_oid(entry->colcollations, i)});
        }
        return values_table(rows, types);
    }
    Assert(entry->rtekind == RTE_CTE);
    Level* defining = &level;
    for (Index up = 0; up < entry->ctelevelsup; ++up) {
        defining = defining->outer;
    }
    const Vector<CommonTableExpr*> all = elements<CommonTableExpr>(defining->query->cteList);
    const auto named = std::ranges::find_if(
        all, [&](const CommonTableExpr* each) { return StringView(each->ctename) == entry->ctename; });
    if (defining->outer != nullptr) {
        return table_of(reinterpret_cast<Query*>((*named)->ctequery), defining);
    }
    const Input* input = query_.inputs.at(named - all.begin());
    Vector<Attribute> attributes;
    Table table{};
    for (const pg::Column& each : input->columns) {
        const String label = text("{}.{}", entry->eref->aliasname, column_name_in(entry, attributes.size()));
        table.columns.push_back(term_of(attributes.emplace_back(builder_.attribute(each.type, label))));
    }
    table.rows = {scan(input, attributes)};
    return table;
}

Table Translator::values_table(const Vector<Terms>& rows, const Vector<pg::ColumnType>& types) {
    Vector<Attribute> attributes;
    Table table{};
    for (const pg::ColumnType& type : types) {
        const String label = text("column{}", attributes.size() + 1);
        table.columns.push_back(term_of(attributes.emplace_back(builder_.attribute(type, label))));
    }
    table.rows = {constants(attributes, rows, builder_.attribute({INT4OID}, "row"))};
    return table;
}

// A whole row is made by a subquery, since ROW would lose the names of its columns.
void Translator::name_columns(int index, const Terms& columns, Level& level) const {
    Terms all{nullptr};
    if (has_whole_rows_) {
        Phrase row;
        row << "(SELECT hdr__w FROM (SELECT ";
        for (std::size_t i = 0; i < columns.size(); ++i) {
            row << (i == 0 ? Sql() : Sql(", ")) << columns[i] << " AS "
                << Identifier{column_name_in(rt_fetch(index, level.query->rtable), i)};
        }
        all.front() = (row << ") hdr__w)").as({RECORDOID});
    }
    all.insert(all.end(), columns.begin(), columns.end());
    level.columns[index] = all;
}

} // namespace cdc::transform::algebra
