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

// These four functions read the latest committed edges, ordered by reader and input.
Vector<Dependency> all_dependencies();
Vector<Dependency> edges_from(ObjectId reader);
Vector<Dependency> edges_to(ObjectId input);

bool reads(ObjectId reader, ObjectId input);

// A transform's history is kept by a capture instance, its store, which is the only kind of instance that reads another
// object. Each gives 0 if there is none.
ObjectId store_of(ObjectId transform);
ObjectId transform_of(ObjectId instance);

// The instances that feed an object, directly or through models; for an instance, itself. A transform's store counts,
// and what feeds that transform doesn't.
Set<ObjectId> tables_feeding(ObjectId object);

} // namespace cdc::catalog
