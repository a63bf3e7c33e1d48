// Which columns of a model's tables hold a source's values as they are.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

struct Copy {
    enum class Kind {
        own,     // the source's value in this version, NULL included
        joined,  // the same, but NULL may mean that there is no such row
        foreign, // from another version or another member
        path,    // an array of other members' values
    };

    String name;
    Kind kind;
};

// The copies that the model's first input makes of a column of one of its tables.
Vector<Copy> copies_in(const Definition& definition, const Reading& reading, const String& column);

} // namespace cdc::model
