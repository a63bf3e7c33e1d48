// The difference between PostgreSQL 18 and earlier versions in how an analyzed query names what it groups by.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace cdc::pg::compat {

// Puts the grouping expressions themselves wherever a query uses them. Call it on a query before those inside it.
inline void spell_out_groups([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 180000
    if (query->hasGroupRTE) {
        query->targetList =
            reinterpret_cast<List*>(flatten_group_exprs(nullptr, query, reinterpret_cast<Node*>(query->targetList)));
        query->havingQual = flatten_group_exprs(nullptr, query, query->havingQual);
        query->hasGroupRTE = false;
        for (int index = 1; index <= list_length(query->rtable); ++index) {
            rt_fetch(index, query->rtable)->groupexprs = NIL;
        }
    }
#endif
}

} // namespace cdc::pg::compat
