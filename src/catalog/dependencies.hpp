// The edges of cdc.dependencies, for code that must not cost a query for each.
//
// An input **feeds** a model if its changes can change the model's rows: it is a captured table, or a model whose
// journal is followed. The hubs that a link or satellite references don't: it takes only keys from them.
#pragma once

#include "catalog/object.hpp"

namespace cdc::catalog {

struct Dependency {
    ObjectId reader;
    ObjectId input;
    bool is_following; // the reader reads the input's journal
    bool has_unread;   // that journal has rows for the reader
};

// These read the latest committed rows, ordered by reader and input.
Vector<Dependency> all_dependencies();
Vector<Dependency> edges_from(ObjectId reader);
Vector<Dependency> edges_to(ObjectId input);

bool reads(ObjectId reader, ObjectId input);

// The captured tables that feed an object, directly or through models; for a captured table, itself.
Set<ObjectId> tables_feeding(ObjectId object);

} // namespace cdc::catalog
