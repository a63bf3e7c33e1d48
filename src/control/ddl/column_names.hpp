// Following the commands that change which column a name stands for, in a store and in the models that read it.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::control {

// For an instance that follows its source. Does nothing unless the statement renames a column or an attribute.
void follow_column_rename(ObjectId instance, Node* statement);

// For a disabled instance, which follows renamed and added columns by their names alone.
void follow_names(const catalog::Instance& disabled, Node* statement);

} // namespace cdc::control
