#include "pg/trust.hpp"

#include "pg/error.hpp"
#include "pg/relation.hpp"
#include "pg/role.hpp"

extern "C" {
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "utils/partcache.h"
#include "utils/regproc.h"
}

namespace cdc::pg {
namespace {

object_access_hook_type next_access = nullptr;

// The server may itself turn to a table's owner within the scope, who is then not protected.
Oid protected_user = InvalidOid;

void require_trusted_function(Oid function) {
    HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    const Oid owner = reinterpret_cast<Form_pg_proc>(GETSTRUCT(entry))->proowner;
    ReleaseSysCache(entry);
    if (!is_trusted(owner)) {
        fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
             text("pg_cdc will not run {}, which {} owns, as {}", format_procedure_qualified(function),
                  role_name(owner), role_name(GetUserId())),
             {.hint = "Drop the constraint, index or statistics of a generated table that calls it."});
    }
}

} // namespace

bool is_trusted(Oid role) {
    return superuser_arg(role) || (!superuser() && has_privs_of_role(role, GetUserId()));
}

TrustedCodeOnly::TrustedCodeOnly() : previous_user_(std::exchange(protected_user, GetUserId())) {
    GetUserIdAndSecContext(&protected_user, &previous_context_);
    SetUserIdAndSecContext(protected_user, previous_context_ | security::trusted_code_only);
}

TrustedCodeOnly::~TrustedCodeOnly() {
    SetUserIdAndSecContext(GetUserId(), previous_context_);
    protected_user = previous_user_;
}

void watch_function_calls() {
    next_access = object_access_hook;
    object_access_hook = [](ObjectAccessType access, Oid catalog, Oid object, int part, void* argument) {
        if (next_access != nullptr) {
            next_access(access, catalog, object, part, argument);
        }
        if (access == OAT_FUNCTION_EXECUTE && object >= FirstNormalObjectId &&
            security::has(security::trusted_code_only) && GetUserId() == protected_user) {
            guard([object] { require_trusted_function(object); });
        }
    };
}

void load_expressions_as_owner(Relation table) {
    const auto as_owner = [&](FunctionRef<void()> load) {
        const RunAs owner(table->rd_rel->relowner);
        use_own_search_path(owner.settings(), {table->rd_rel->relnamespace});
        load();
    };
    if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && table->rd_partkey == nullptr) {
        as_owner([&] { RelationGetPartitionKey(table); });
    }
    const List* indexes = table->rd_rel->relkind == RELKIND_RELATION ? RelationGetIndexList(table) : NIL;
    for (int i = 0; i < list_length(indexes); ++i) {
        const OpenRelation index(list_nth_oid(indexes, i), AccessShareLock);
        if ((has_expressions(index) && index->rd_indexprs == NIL) || (is_partial(index) && index->rd_indpred == NIL)) {
            as_owner([&] {
                RelationGetIndexExpressions(index);
                RelationGetIndexPredicate(index);
            });
        }
    }
}

} // namespace cdc::pg
