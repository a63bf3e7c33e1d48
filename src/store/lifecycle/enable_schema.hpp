// Enabling all tables of a schema.
#pragma once

#include "store/lifecycle/enable.hpp"

namespace cdc::store {

// The arguments of cdc_enable_schema. What is absent stays as it is for a followed schema.
struct SchemaRequest {
    Oid schema = InvalidOid;
    EnableRequest options;
    std::optional<bool> follow;
    std::optional<Strings> except_tables;
};

struct SchemaOutcome {
    Oid source;
    std::optional<String> capture_instance;
    std::optional<String> skipped;
};

// Enables each table of a schema. Column lists apply where the columns exist.
Vector<SchemaOutcome> enable_schema(const SchemaRequest& request);

} // namespace cdc::store
