// Ending capture, and removing objects.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

// Takes the triggers off a source, if it is still there. The history stays, and pending changes are still applied.
// Returns whether the table was captured until now.
bool stop_capture(ObjectId id);

// Removes an object from the catalog. `drop_data` drops its generated relations; otherwise its tables stay, with the
// views that need nothing of the extension. `cascade` drops what users have built on what goes. The caller holds
// the object's lock, and has stopped a table's capture.
void remove_object(const catalog::Object& object, bool drop_data, bool cascade);

} // namespace cdc::store
