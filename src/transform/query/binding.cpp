#include "transform/query/binding.hpp"

#include "catalog/instance.hpp"
#include "model/kind/kinds.hpp"
#include "pg/compat_groups.hpp"
#include "pg/error.hpp"
#include "pg/error_position.hpp"
#include "pg/expression.hpp"
#include "transform/query/sources.hpp"
#include "transform/query/stability.hpp"

extern "C" {
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rls.h"
}

namespace cdc::transform {
namespace {

using namespace tree;

// The numbers of the columns that are used.
using Used = Set<int>;
constexpr int whole_row = 0;

[[noreturn]] void refuse(const char* what) {
    pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("a transform's query cannot have {}", what));
}

Query* analyze_written(const Definition& definition) {
    const pg::ErrorsPointInto positions(definition.written);
    const pg::LocalSettings settings;
    settings.set("TimeZone", definition.time_zone.c_str());
    const List* statements = raw_parser(definition.written.c_str(), RAW_PARSE_DEFAULT);
    Node* statement = list_length(statements) == 1 ? static_cast<RawStmt*>(linitial(statements))->stmt : nullptr;
    if (statement == nullptr || !IsA(statement, SelectStmt)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "query must be one SELECT statement");
    }
    Query* query = analyze(definition.written);
    if (query->commandType != CMD_SELECT) {
        refuse("INTO");
    }
    refuse_moving_literals(statement, query);
    return query;
}

void check_level(const Query* query) {
    if (query->hasModifyingCTE) {
        refuse("a WITH query that writes");
    }
    if (query->rowMarks != NIL) {
        refuse("a locking clause such as FOR UPDATE");
    }
    for (const CommonTableExpr* named : elements<CommonTableExpr>(query->cteList)) {
        if (model::is_reserved(named->ctename)) {
            pg::fail(ERRCODE_RESERVED_NAME, text("WITH query \"{}\" has a reserved name", named->ctename));
        }
    }
}

// An aggregate without GROUP BY and a set-returning function decide how many rows there are, so they stay.
void blank_unused_outputs(const Query* query, const Used& used) {
    if (used.contains(whole_row) || query->setOperations != nullptr || query->hasTargetSRFs ||
        (query->hasAggs && query->groupClause == NIL)) {
        return;
    }
    for (TargetEntry* target : outputs_of(query)) {
        if (target->ressortgroupref == 0 && !used.contains(target->resno)) {
            target->expr = &makeNullConst(BOOLOID, -1, InvalidOid)->xpr;
        }
    }
}

// By entry of the range table. A whole row becomes a record, since its entry will be a subquery.
Map<int, Used> columns_used(const Level& level) {
    Map<int, Used> used;
    Vector<Var*> columns;
    const auto note = [&](Var* column) { columns.push_back(column); };
    for_each_column(node(level.query), 0, note);
    while (!columns.empty()) {
        Var* column = columns.back();
        columns.pop_back();
        const RangeTblEntry* entry = level.entry(static_cast<int>(column->varno));
        if (column->varattno < 0) {
            refuse(text("system column \"{}\"", get_attname(entry->relid, column->varattno, false)).c_str());
        }
        used[static_cast<int>(column->varno)].insert(column->varattno);
        if (entry->rtekind == RTE_JOIN) {
            for_each_column(column->varattno == whole_row
                                ? node(entry->joinaliasvars)
                                : static_cast<Node*>(list_nth(entry->joinaliasvars, column->varattno - 1)),
                            0, note);
        } else if (entry->rtekind == RTE_RELATION && column->varattno == whole_row) {
            column->vartype = RECORDOID;
        }
    }
    return used;
}

// The server prints no column whose name is empty, so the others needn't be numbered anew.
void show_only(RangeTblEntry* entry, const Vector<pg::Column>& columns) {
    const Vector<::String*> names = elements<::String>(entry->eref->colnames);
    for (::String* name : names) {
        name->sval = pstrdup("");
    }
    for (const pg::Column& column : columns) {
        if (column.position < std::ssize(names)) {
            names[column.position]->sval = pstrdup(column.name.c_str());
        }
    }
    entry->alias = makeAlias(entry->eref->aliasname, NIL);
}

Vector<pg::Column> columns_among(Oid relation, const Used& used) {
    Vector<pg::Column> columns;
    std::ranges::copy_if(pg::columns_of(relation), std::back_inserter(columns), [&](const pg::Column& column) {
        return used.contains(whole_row) || used.contains(column.position + 1);
    });
    return columns;
}

void make_subquery(RangeTblEntry* entry, Query* query) {
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = query;
    entry->relid = InvalidOid;
    entry->inh = false;
}

// A table's whole row becomes a record, whose fields have no names once it is within another value.
void refuse_fields_of_whole_rows(Query* query) {
    Set<Oid> whole;
    Set<Oid> taken_apart;
    for_each_level({query}, [&](const Level& level) {
        for_each_node(level.query, [&](Node* each) {
            if (IsA(each, Var) && castNode(Var, each)->varattno == whole_row && exprType(each) != RECORDOID) {
                whole.insert(exprType(each));
            } else if (IsA(each, FieldSelect)) {
                const Node* row = node(castNode(FieldSelect, each)->arg);
                taken_apart.insert(IsA(row, FuncExpr) || IsA(row, Var) ? InvalidOid : exprType(row));
            }
        });
    });
    for (const Oid type : whole) {
        if (taken_apart.contains(type)) {
            pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                     text("a transform's query cannot take a field of an expression of whole rows of {}",
                          format_type_be(type)),
                     {.hint = "Use the column itself, as in (array_agg(t.column ORDER BY t.id))[1]."});
        }
    }
}

class Binder {
public:
    Binder(Definition& definition, Oid owner, bool may_enable)
        : definition_(definition), owner_(owner), may_enable_(may_enable) {}

    // `reader` is the role whose rights the server would check: the owner of the view that the query is part of.
    void bind(const Level& level, const Used& outputs, Oid reader) {
        check_stack_depth();
        Query* query = level.query;
        check_level(query);
        blank_unused_outputs(query, outputs);
        Map<int, Used> used = columns_used(level);
        for (const int index : entries_read(query)) {
            RangeTblEntry* entry = level.entry(index);
            const Used columns = query->setOperations != nullptr ? Used{whole_row} : used[index];
            if (entry->rtekind == RTE_RELATION) {
                bind_relation(level, entry, columns, reader);
            } else if (entry->rtekind == RTE_SUBQUERY) {
                bind({entry->subquery, &level}, columns, reader);
            } else if (const CommonTableExpr* named = level.with_query(*entry)) {
                with_outputs_[named].insert(columns.begin(), columns.end());
            } else if (entry->rtekind == RTE_NAMEDTUPLESTORE) {
                refuse("a transition table");
            }
        }
        for_each_child(query, [&](Query* child, const SubLink* link) {
            if (link != nullptr) {
                bind({child, &level}, link->subLinkType == EXISTS_SUBLINK ? Used() : Used{whole_row}, reader);
            }
        });
        for (int i = list_length(query->cteList); i-- > 0;) {
            const auto* named = static_cast<CommonTableExpr*>(list_nth(query->cteList, i));
            if (query->hasRecursive || with_outputs_.contains(named)) {
                bind({castNode(Query, named->ctequery), &level},
                     query->hasRecursive ? Used{whole_row} : Used(with_outputs_[named]), reader);
            } else {
                query->cteList = list_delete_nth_cell(query->cteList, i);
            }
        }
    }

    // Only now is it known which columns each input has.
    void finish() {
        for (const Reading& reading : readings_) {
            const Vector<pg::Column> columns = columns_among(reading.relation, reading.used);
            for (RangeTblEntry* entry : reading.entries) {
                show_only(entry, columns);
            }
            definition_.inputs.push_back(checked_input(reading, columns));
        }
    }

private:
    struct Reading {
        catalog::Object object;
        Oid relation;
        Used used = {};
        Vector<RangeTblEntry*> entries = {};
    };

    void bind_relation(const Level& level, RangeTblEntry* entry, const Used& used, Oid reader) {
        const Oid relation = entry->relid;
        if (entry->tablesample != nullptr) {
            refuse("TABLESAMPLE");
        }
        LockRelationOid(relation, AccessShareLock);
        const Source source = source_of(relation, !entry->inh, may_enable_);
        if (reader != owner_ && check_enable_rls(relation, reader, true) == RLS_ENABLED) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     text("a transform cannot read {} through a view whose owner \"{}\" is subject to its row security",
                          pg::display_name(relation), pg::role_name(reader)));
        }
        if (source.kind == Source::view) {
            expand_view(level, entry, used, reader);
        } else if (source.kind == Source::part) {
            select_from(level, entry, used, source);
        } else if (used.contains(whole_row) || lacks_new_columns(*entry)) {
            select_from(level, entry, used, {.kind = Source::part, .whole = relation});
        } else {
            read_input(entry, used, source.object);
        }
    }

    // The entry of a view's query has the columns that the table had when the view was made.
    static bool lacks_new_columns(const RangeTblEntry& entry) {
        return list_length(entry.eref->colnames) < pg::OpenRelation(entry.relid, NoLock)->rd_att->natts;
    }

    void expand_view(const Level& level, RangeTblEntry* entry, const Used& used, Oid reader) {
        const pg::OpenRelation view(entry->relid, NoLock);
        const String name = pg::display_name(entry->relid);
        if (pg_class_aclcheck(entry->relid, reader, ACL_SELECT) != ACLCHECK_OK) {
            aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_VIEW, get_rel_name(entry->relid));
        }
        if (contains(expanding_, entry->relid)) {
            pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, text("view {} reads itself", name));
        }
        if (std::ranges::find(definition_.views, name, &ExpandedView::name) == definition_.views.end()) {
            definition_.views.push_back({name, entry->relid});
        }
        Query* query = copy(get_view_query(view));
        AcquireRewriteLocks(query, true, false);
        for_each_level({query}, [](const Level& each) { pg::compat::spell_out_groups(each.query); });
        expanding_.push_back(entry->relid);
        show_only(entry, pg::columns_of(view->rd_att));
        entry->alias->colnames = copy(entry->eref->colnames);
        make_subquery(entry, query);
        bind({query, &level}, used, RelationHasSecurityInvoker(view) ? owner_ : view->rd_rel->relowner);
        expanding_.pop_back();
    }

    void select_from(const Level& level, RangeTblEntry* entry, const Used& used, const Source& source) {
        const Vector<pg::Column> columns = columns_among(entry->relid, used);
        for (const pg::Column& column : columns) {
            if (get_attnum(source.whole, column.name.c_str()) == InvalidAttrNumber) {
                pg::fail(
                    ERRCODE_UNDEFINED_COLUMN,
                    text("a transform cannot read column \"{}\" of {}", column.name, pg::display_name(entry->relid)),
                    {.detail = text("It is not a column of {}.", pg::display_name(source.whole))});
            }
        }
        const auto value = [](const pg::Column& column) { return column_of("t", column.name); };
        Query* query = nullptr;
        {
            const pg::RunAs table_owner(pg::owner_of(source.whole));
            pg::pin_syntax(table_owner.settings());
            query = analyze(sql("SELECT {columns} FROM {only} {table} t WHERE {condition}",
                                {{"columns", join_each(columns, value)},
                                 {"only", get_rel_relkind(source.whole) == RELKIND_RELATION ? Sql("ONLY") : Sql()},
                                 {"table", pg::name_of(source.whole)},
                                 {"condition", source.condition}})
                                .text());
        }
        if (source.condition.text() == "true") {
            query->jointree->quals = nullptr;
        }
        show_only(entry, columns);
        make_subquery(entry, query);
        bind({query, &level}, {whole_row}, owner_);
    }

    void read_input(RangeTblEntry* entry, const Used& used, const catalog::Object& object) {
        auto found = std::ranges::find(readings_, entry->relid, &Reading::relation);
        if (found == readings_.end()) {
            found = readings_.insert(found, {object, entry->relid});
        }
        found->used.insert(used.begin(), used.end());
        found->entries.push_back(entry);
        entry->rtekind = RTE_CTE;
        entry->ctename = pstrdup(ResolvedQuery::input_name(found - readings_.begin()).c_str());
        entry->relid = InvalidOid;
        entry->inh = false;
    }

    InputReading checked_input(const Reading& reading, const Vector<pg::Column>& columns) const {
        const model::Origin& origin = model::origin_of(reading.object);
        origin.require_readable(owner_);
        if (!origin.keeps_history) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is not historized", reading.object.display()),
                     {.detail = "A transform is computed from the history of its inputs."});
        }
        InputReading input{reading.object.name, {}, pg::display_name(reading.relation)};
        for (const pg::Column& column : columns) {
            if (!reading.object.is_model() && pg::find_column(origin.columns, column.name) == nullptr) {
                pg::fail(ERRCODE_UNDEFINED_COLUMN,
                         text("column \"{}\" of {} is not captured", column.name, origin.name.display()),
                         {.hint = "Leave it out of the query."});
            }
            input.columns.push_back({column.name, origin.use(column.name).value_or(0), {}});
        }
        return input;
    }

    Definition& definition_;
    Oid owner_;
    bool may_enable_;
    Vector<Reading> readings_;
    Vector<Oid> expanding_;
    Map<const CommonTableExpr*, Used> with_outputs_;
};

} // namespace

Query* bind_query(Definition& definition, Oid owner, bool may_enable) {
    Query* query = analyze_written(definition);
    refuse_fields_of_whole_rows(query);
    Binder binder(definition, owner, may_enable);
    binder.bind({query}, {whole_row}, owner);
    binder.finish();
    return query;
}

} // namespace cdc::transform
