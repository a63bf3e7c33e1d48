// What a relation in a transform's query stands for.
#pragma once

#include "catalog/object.hpp"

namespace cdc::transform {

struct Source {
    enum Kind {
        input, // it has the rows of `object`
        part,  // it has the rows of the table `whole` that meet `condition`, and the columns by the same names
        view,  // any other view
    };

    Kind kind;
    catalog::Object object = {};
    Oid whole = InvalidOid;
    Sql condition = "true";
};

// An error if it can't be read. `is_only` says that the query has ONLY before it.
Source source_of(Oid relation, bool is_only, bool may_enable);

} // namespace cdc::transform
