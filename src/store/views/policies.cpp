#include "store/views/policies.hpp"

#include "pg/relation.hpp"
#include "pg/value.hpp"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteSupport.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/rls.h"
}

namespace cdc::store {
namespace {

// Visits the rows of a system catalog whose index starts with these OIDs.
void scan_system_catalog(Oid table, Oid index, std::initializer_list<std::pair<AttrNumber, Oid>> values,
                         FunctionRef<void(HeapTuple, TupleDesc)> visit) {
    const pg::OpenRelation relation(table, AccessShareLock);
    Vector<ScanKeyData> keys;
    for (const auto& [column, value] : values) {
        ScanKeyInit(&keys.emplace_back(), column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    }
    SysScanDesc scan = systable_beginscan(relation, index, true, nullptr, static_cast<int>(keys.size()), keys.data());
    for (HeapTuple row = nullptr; (row = systable_getnext(scan)) != nullptr;) {
        visit(row, relation->rd_att);
    }
    systable_endscan(scan);
}

struct SecurityFlags {
    explicit SecurityFlags(Oid relation) {
        HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
        if (row == nullptr) {
            return;
        }
        const auto* entry = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
        row_security = entry->relrowsecurity;
        is_view = entry->relkind == RELKIND_VIEW;
        bool has_no_options = true;
        const Datum options = SysCacheGetAttr(RELOID, row, Anum_pg_class_reloptions, &has_no_options);
        if (is_view &&
            (has_no_options || !reinterpret_cast<ViewOptions*>(view_reloptions(options, false))->security_invoker)) {
            reads_as = entry->relowner;
        }
        ReleaseSysCache(row);
    }

    bool row_security = false;
    bool is_view = false;
    Oid reads_as = InvalidOid; // the owner of a view that is not security_invoker
};

bool policies_apply(const RelationRead& read) {
    return check_enable_rls(read.relation, read.role, true) == RLS_ENABLED;
}

bool is_for_current_user(Datum roles) {
    ArrayType* array = DatumGetArrayTypeP(roles);
    const std::span ids(reinterpret_cast<const Oid*>(ARR_DATA_PTR(array)), ARR_DIMS(array)[0]);
    return std::any_of(ids.begin(), ids.end(),
                       [](Oid role) { return role == ACL_ID_PUBLIC || has_privs_of_role(GetUserId(), role); });
}

bool is_constant_true(const void* condition) {
    const auto* constant = static_cast<const Const*>(condition);
    return IsA(condition, Const) && !constant->constisnull && DatumGetBool(constant->constvalue);
}

// The USING conditions of a table's SELECT policies for the current user, in the order in which the server tests them.
struct SelectPolicies {
    void add(HeapTuple row, TupleDesc shape) {
        const auto* policy = reinterpret_cast<Form_pg_policy>(GETSTRUCT(row));
        bool is_null = false;
        const Datum roles = heap_getattr(row, Anum_pg_policy_polroles, shape, &is_null);
        const Datum stored = heap_getattr(row, Anum_pg_policy_polqual, shape, &is_null);
        if (is_null || (policy->polcmd != '*' && policy->polcmd != ACL_SELECT_CHR) || !is_for_current_user(roles)) {
            return;
        }
        void* condition = stringToNode(pg::from_datum<String>(stored).c_str());
        if (policy->polpermissive) {
            permissive = lcons(condition, permissive);
            permits_all |= is_constant_true(condition);
        } else if (!is_constant_true(condition)) {
            restrictive = lappend(restrictive, condition);
        }
    }

    List* permissive = NIL;
    List* restrictive = NIL;
    bool permits_all = false;
};

} // namespace

Vector<RelationRead> relations_read_by(Oid source) {
    Vector<RelationRead> reads{{source, InvalidOid}};
    for (std::size_t i = 0; i < reads.size(); ++i) {
        const SecurityFlags flags(reads[i].relation);
        if (!flags.is_view) {
            continue;
        }
        const auto add = [&](HeapTuple row, TupleDesc) {
            const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(row));
            const auto is_same = [&](const RelationRead& read) {
                return read.relation == dependency->refobjid && read.role == flags.reads_as;
            };
            if (dependency->refclassid == RelationRelationId && std::none_of(reads.begin(), reads.end(), is_same)) {
                reads.push_back({dependency->refobjid, flags.reads_as});
            }
        };
        const Oid rule = get_rewrite_oid(reads[i].relation, ViewSelectRuleName, true);
        scan_system_catalog(DependRelationId, DependDependerIndexId,
                            {{Anum_pg_depend_classid, RewriteRelationId}, {Anum_pg_depend_objid, rule}}, add);
    }
    return reads;
}

bool has_row_security(Oid source) {
    const Vector<RelationRead> reads = relations_read_by(source);
    return std::any_of(reads.begin(), reads.end(), [](const RelationRead& read) {
        return read.role == InvalidOid ? SecurityFlags(read.relation).row_security : policies_apply(read);
    });
}

bool restricts_reader(Oid source) {
    const Vector<RelationRead> reads = relations_read_by(source);
    return std::any_of(reads.begin(), reads.end(), policies_apply);
}

Expr* select_condition(Oid table) {
    SelectPolicies policies;
    scan_system_catalog(PolicyRelationId, PolicyPolrelidPolnameIndexId, {{Anum_pg_policy_polrelid, table}},
                        [&](HeapTuple row, TupleDesc shape) { policies.add(row, shape); });
    if (policies.permissive == NIL) {
        return reinterpret_cast<Expr*>(makeBoolConst(false, false));
    }
    List* all = policies.restrictive;
    if (!policies.permits_all) {
        all = lappend(all, list_length(policies.permissive) == 1 ? linitial(policies.permissive)
                                                                 : make_orclause(policies.permissive));
    }
    return all == NIL ? nullptr : make_ands_explicit(all);
}

} // namespace cdc::store
