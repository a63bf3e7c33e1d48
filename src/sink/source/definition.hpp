// A sink as the catalog keeps it.
#pragma once

#include "catalog/object.hpp"

namespace cdc::sink {

struct SourceEntry {
    // What the sink depends on: a capture instance, a transform's store, or a model, cube or transform without one.
    ObjectId id = 0;
    String table;         // its name in the target, which a renaming here doesn't change
    String distribute_by; // a column, by its present name; empty for the default
};

struct Definition {
    String server; // a foreign server of postgres_fdw, by its present name
    String target_schema;
    String origin;
    Vector<SourceEntry> sources;

    // It leaves out the sources that have been dropped.
    static Definition of(const catalog::Object& sink);

    catalog::Options to_options() const;
};

// The names in the target of the sources that DDL has dropped from under a sink.
Strings lost_sources(const catalog::Object& sink);

} // namespace cdc::sink
