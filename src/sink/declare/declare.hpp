// Declaring and redefining a sink, as the current user. Nothing here connects to the target.
#pragma once

#include "catalog/object.hpp"

namespace cdc::sink {

// The arguments of cdc_create_sink.
struct Request {
    String name;
    String server;
    Strings sources;
    String target_schema;
    String origin;
    catalog::Options distribute_by; // a column for some of the sources, both as the user wrote them
    bool replace = false;
};

catalog::Object declare(const Request& request);

// The arguments that declare a sink as it is now, all but `replace`.
catalog::Options arguments_of(const catalog::Object& sink);

// Takes a sink's lock. A worker that holds it gives way, since the target may keep that worker waiting for minutes.
void lock_for_change(ObjectId sink);

// Follows ALTER SERVER ... RENAME.
void rename_server(const String& old_name, const String& new_name);

} // namespace cdc::sink
