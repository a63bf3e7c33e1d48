// Pausing, disabling and dropping objects. Each checks that the current user owns what it touches.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

void set_paused(const catalog::Object& object, bool paused);

// `cascade` takes along the objects that read this one, or a task's tables.
// `check` may refuse any of them.
void drop(const catalog::Object& object, bool cascade, bool drop_data, void (*check)(const catalog::Object&));

void disable_table(const catalog::Object& table, bool keep_history);

// Ends the capture of every table. Their history stays.
void disable_database();

} // namespace cdc::control
