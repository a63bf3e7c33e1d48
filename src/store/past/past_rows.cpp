#include "store/past/past_rows.hpp"

#include "pg/error.hpp"
#include "store/past/past_checks.hpp"
#include "store/past/past_statistics.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/stored_versions.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/stand_ins.hpp"
#include "store/views/derived_views.hpp"
#include "store/schema/source.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "rewrite/rewriteDefine.h"
#include "rewrite/rewriteManip.h"
#include "utils/partcache.h"
}

namespace cdc::store {
namespace {

using ColumnValue = FunctionRef<Node*(const Var&)>;

// A copy of a condition over relation 1, with other values for that relation's columns.
Node* with_columns(Node* condition, ColumnValue value_of) {
    const auto replace = [](Var* column, replace_rte_variables_context* context) {
        Node* value = pg::guard([&] { return (*static_cast<ColumnValue*>(context->callback_arg))(*column); });
        IncrementVarSublevelsUp(value, static_cast<int>(column->varlevelsup), 0);
        return value;
    };
    bool has_subqueries = false;
    return replace_rte_variables(condition, 1, 0, replace, &value_of, &has_subqueries);
}

// Analyses a SELECT, with the instant in place of $1. `depth` counts the queries between the instant's and this one.
Query* analyse_at(const Sql& statement, const Expr* instant, int depth) {
    struct Place {
        const Expr* instant;
        int depth;
    } place{instant, depth};
    const pg::RunAs extension(catalog::owner()); // the reader needs no right on the store's schema
    ParseState* state = make_parsestate(nullptr);
    state->p_sourcetext = statement.c_str();
    state->p_ref_hook_state = &place;
    state->p_paramref_hook = [](ParseState* level, ParamRef*) {
        const auto* outermost = static_cast<Place*>(level->p_ref_hook_state);
        int levels = outermost->depth;
        for (; level->parentParseState != nullptr; level = level->parentParseState) {
            ++levels;
        }
        auto* value = static_cast<Node*>(copyObjectImpl(outermost->instant));
        IncrementVarSublevelsUp(value, levels, 0);
        return value;
    };
    Query* query =
        transformTopLevelStmt(state, static_cast<RawStmt*>(linitial(raw_parser(statement.c_str(), RAW_PARSE_DEFAULT))));
    free_parsestate(state);
    return query;
}

RangeTblEntry* first_entry(const Query* query) {
    return static_cast<RangeTblEntry*>(linitial(query->rtable));
}

Node* as_type(Node* value, const pg::ColumnType& type) {
    return applyRelabelType(value, type.type, type.modifier, type.collation, COERCE_IMPLICIT_CAST, -1, false);
}

// The subquery has three levels: the table's columns, over the stored rows that pass, over the union of all versions.
class PastRows {
public:
    PastRows(Oid table, const catalog::Instance& instance, const PastRequest& request, PastDependencies& dependencies)
        : table_(table, NoLock), columns_(pg::columns_of(table_->rd_att)), instance_(instance), request_(request),
          dependencies_(dependencies) {
        for (const catalog::StoredColumn& column : instance_.columns) {
            if (!column.dropped || column.misfit_of != 0 || is_null_flag(column)) {
                stored_names_.push_back(column.name);
                stored_values_.push_back(without_stand_in(instance_, column, {}) + " AS " + Identifier{column.name});
            }
        }
    }

    Query* build(List* policies, int depth) {
        const bool is_partition = table_->rd_id != instance_.source;
        List* conditions = is_partition ? list_concat_copy(RelationGetPartitionQual(table_), policies) : policies;
        Query* query = analyse_at(statement(checks_for(conditions)), request_.instant, depth + 1);
        setRuleCheckAsUser(reinterpret_cast<Node*>(query), instance_.owner());
        give_table_types(query);

        RangeTblEntry* passing = first_entry(query);
        if (conditions != NIL) {
            FromExpr* from = passing->subquery->jointree;
            from->quals = make_and_qual(from->quals, over_stored_columns(conditions, first_entry(passing->subquery)));
            passing->subquery->hasSubLinks = checkExprHasSubLink(from->quals);
        }
        passing->security_barrier = policies != NIL || (is_partition && has_protection(instance_));
        lend_statistics(passing, table_->rd_id);
        lend_statistics(first_entry(passing->subquery), table_->rd_id);
        return query;
    }

private:
    const pg::Column* column_at(int position) const {
        const auto found = std::ranges::find(columns_, position, &pg::Column::position);
        return found == columns_.end() ? nullptr : &*found;
    }

    Sql table_constant() const { return Sql(Literal{text("{}", table_->rd_id)}) + "::regclass"; }

    // Whether a stored column has its values at the instant. Empty if it surely has.
    Sql is_known(const pg::Column& column, bool is_required) {
        const TimestampTz known_from = column_known_from(table_->rd_id, column.name, SnapshotSelf);
        if (known_from <= request_.earliest && known_from != DT_NOEND) {
            dependencies_.valid_from = std::max(dependencies_.valid_from, known_from);
            return {};
        }
        return sql("cdc.knows_column({table}, {name}, $1, {is_required})",
                   {{"table", table_constant()},
                    {"name", Literal{column.name}},
                    {"is_required", is_required ? Sql("true") : Sql("false")}});
    }

    Sql value_at(int position) {
        const pg::Column* column = column_at(position);
        if (column == nullptr) {
            return "NULL::int"; // dropped
        }
        const bool is_required = request_.uncaptured == Uncaptured::error;
        const catalog::StoredColumn* kept = stored_column(table_->rd_id, column->name);
        if (kept == nullptr) {
            const Sql null = "NULL::" + column->type.base().name();
            return is_required ? sql("CASE WHEN cdc.knows_column({table}, {name}, '-infinity', true) THEN {null} END",
                                     {{"table", table_constant()}, {"name", Literal{column->name}}, {"null", null}})
                               : null;
        }
        const Sql value = checked_value(instance_, *kept, "v");
        const Sql known = is_known(*column, is_required);
        return known.empty() ? value : "CASE WHEN " + known + " THEN " + value + " END";
    }

    // A policy or a partition's bounds must not take a NULL that stands for another value for a true one.
    Sql checks_for(List* conditions) {
        Set<int> read;
        with_columns(reinterpret_cast<Node*>(conditions), [&](const Var& column) {
            read.insert(column.varattno);
            return static_cast<Node*>(copyObjectImpl(&column));
        });
        if (!read.empty() && *read.begin() < 0) {
            refuse_condition("a system column");
        }
        const Vector<const catalog::StoredColumn*> erased =
            read.empty() ? Vector<const catalog::StoredColumn*>() : erased_columns(instance_);
        Sql checks;
        for (const pg::Column& column : columns_) {
            if (!read.contains(column.position + 1) && !read.contains(InvalidAttrNumber)) {
                continue;
            }
            const catalog::StoredColumn* kept = stored_column(table_->rd_id, column.name);
            if (kept == nullptr) {
                refuse_condition(text("column \"{}\", which is not captured", column.name));
            }
            if (const Sql known = is_known(column, true); !known.empty()) {
                checks += " AND " + known;
            }
            if (contains(erased, &instance_.columns[kept->ordinal - 1])) {
                checks += " AND NOT " + is_erased(instance_, *kept, "v", "$1 + interval '1 microsecond'");
            }
            checks += " AND NOT " + is_misfit(instance_, *kept, [](const catalog::StoredColumn& each) {
                          return column_of("v", each.name);
                      });
        }
        return checks;
    }

    [[noreturn]] void refuse_condition(const String& what) const {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot read the past of {}: a policy or a partition bound reads {}",
                      describe_relation(table_->rd_id), what));
    }

    // Each branch of the union is a bare SELECT, so that the planner can push conditions and joins into it. The server
    // tests the cheapest conditions first, and those of equal cost in their order. Each one here is a single call, so
    // no condition of the query meets a version of another time, on which it might fail.
    Sql statement(const Sql& checks) {
        Vector<Sql> values;
        for (int position = 0; position < table_->rd_att->natts; ++position) {
            values.push_back(value_at(position));
        }
        return sql(R"(
            SELECT {values} FROM (
                SELECT {stored} FROM ({versions}) v
                WHERE cdc.require_past({table}, $1) AND hdr__from_timestamp <= $1 AND hdr__is_shown {checks}) v)",
                   {{"values", join(values)},
                    {"stored", column_list(stored_names_)},
                    {"versions", versions()},
                    {"table", table_constant()},
                    {"checks", checks}});
    }

    // A transform has no pending changes. Beyond what it has applied, its query takes the place of its store.
    Sql versions() const {
        const auto computed_value = [&](const String& name) {
            const auto column = std::ranges::find(instance_.columns, name, &catalog::StoredColumn::name);
            return stored_value(*column);
        };
        constexpr const char* captured = R"(
            SELECT {as_they_were}, hdr__from_timestamp, cdc.is_live({instance}, ctid, hdr__operation) AS hdr__is_shown
            FROM {current}
            UNION ALL
            SELECT {as_they_were}, hdr__from_timestamp, hdr__to_timestamp > $1 AND {exists} FROM {closed}
            UNION ALL
            SELECT {as_they_were}, hdr__from_timestamp, hdr__to_timestamp > {finite} AND {exists} FROM {pending})";
        constexpr const char* derived = R"(
            SELECT {as_they_were}, hdr__from_timestamp, cdc.is_applied({instance}, $1) AND {exists} AS hdr__is_shown
            FROM {current}
            UNION ALL
            SELECT {as_they_were}, hdr__from_timestamp,
                   cdc.is_applied({instance}, $1) AND hdr__to_timestamp > $1 AND {exists} FROM {closed}
            UNION ALL
            SELECT {computed_values}, timestamptz '-infinity', NOT cdc.is_applied({instance}, $1) FROM {computed})";
        const bool is_derived = instance_.is_derived();
        return sql(is_derived ? derived : captured,
                   {{"as_they_were", join(stored_values_)},
                    {"instance", instance_.id},
                    {"current", pg::name_of(instance_.current_table)},
                    {"closed", closed_versions(instance_)},
                    {"pending", pg::name_of(instance_.pending_table)},
                    {"exists", "hdr__operation <> 'D' AND hdr__operation <> 'd'"},
                    {"finite", request_.is_finite ? Sql("$1") : Sql("LEAST($1, timestamptz '290000-01-01 UTC')")},
                    {"computed_values", is_derived ? join_each(stored_names_, computed_value) : Sql()},
                    {"computed", is_derived ? computed_rows(instance_) : Sql()}});
    }

    // A column may be stored without its domain, whose checks are not run again.
    void give_table_types(Query* query) const {
        for (const pg::Column& column : columns_) {
            auto* target = static_cast<TargetEntry*>(list_nth(query->targetList, column.position));
            target->expr = reinterpret_cast<Expr*>(as_type(reinterpret_cast<Node*>(target->expr), column.type));
            target->resname = pstrdup(column.name.c_str());
        }
    }

    Node* over_stored_columns(List* conditions, const RangeTblEntry* versions) const {
        const auto field = [&](int position) {
            const pg::Column* column = column_at(position);
            if (column == nullptr) {
                return reinterpret_cast<Node*>(makeNullConst(INT4OID, -1, InvalidOid));
            }
            const auto place = static_cast<int>(std::ranges::find(stored_names_, column->name) - stored_names_.begin());
            auto* target = static_cast<TargetEntry*>(list_nth(versions->subquery->targetList, place));
            return as_type(reinterpret_cast<Node*>(makeVarFromTargetEntry(1, target)), column->type);
        };
        return with_columns(reinterpret_cast<Node*>(make_ands_explicit(conditions)), [&](const Var& column) {
            if (column.varattno != InvalidAttrNumber) {
                return field(column.varattno - 1);
            }
            RowExpr* row = makeNode(RowExpr);
            for (int position = 0; position < table_->rd_att->natts; ++position) {
                row->args = lappend(row->args, field(position));
            }
            row->row_typeid = column.vartype;
            row->row_format = COERCE_EXPLICIT_CAST;
            row->location = -1;
            return reinterpret_cast<Node*>(row);
        });
    }

    pg::OpenRelation table_;
    Vector<pg::Column> columns_;
    const catalog::Instance& instance_;
    const PastRequest& request_;
    PastDependencies& dependencies_;
    Strings stored_names_;
    Vector<Sql> stored_values_; // of those columns
};

// Whatever changes how a store is read locks its live history view and redefines it. An entry that the query doesn't
// use has a saved plan take that lock too, and be discarded by that change.
RangeTblEntry* entry_to_depend_on(Oid view) {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_RELATION;
    entry->relid = view;
    entry->relkind = RELKIND_VIEW;
    entry->rellockmode = AccessShareLock;
    entry->eref = makeAlias("history", NIL);
    return entry;
}

} // namespace

// The rights are checked before the planner meets the store's statistics.
Query* past_rows(Oid table, List* policies, const PastRequest& request, int depth, PastDependencies& dependencies) {
    if (request.also_for != InvalidOid) {
        require_history_right(table, request.also_for);
    }
    if (const Oid view = require_history_right(table, GetUserId()).live_history_view; view != InvalidOid) {
        LockRelationOid(view, AccessShareLock);
    }
    const RelationPast& past = require_history_right(table, GetUserId()); // as it is now that the lock is held
    if (past.live_history_view == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot read the past of {}: its live history view has been dropped", describe_relation(table)));
    }
    Query* query = PastRows(table, *past.instance, request, dependencies).build(policies, depth);
    query->rtable = lappend(query->rtable, entry_to_depend_on(past.live_history_view));
    return query;
}

} // namespace cdc::store
