// Starting the capture of a table.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

// The arguments of cdc_enable_table. Column names are as the table has them.
struct EnableRequest {
    Oid source = InvalidOid;
    std::optional<String> capture_instance = {};
    std::optional<Strings> key_columns = {};
    std::optional<String> index_name = {};
    std::optional<Strings> captured_columns = {};
    Strings excluded_columns = {};
    Strings ignore_changes_to = {};
    std::optional<String> role_name = {};
    std::optional<String> tablespace = {};
    String task = "ods";
    std::optional<String> view_name = {};
    bool history = true;
    bool live_views = true;
    bool supports_net_changes = true;
    std::optional<Interval> retention = Interval{0, 3, 0};
    std::optional<Interval> history_retention = {};
    String capture = catalog::trigger_capture;
    String initial_load = "auto";
    bool row_security = true;
    bool allow_publication = false;
    String on_partition_drop = "delete";
    const char* call = "cdc_enable_table"; // for cdc.admin_log
};

// Enables a table as the current user, or checks that it is enabled just so.
catalog::Object enable_table(const EnableRequest& request);

// The instance that captures a table, enabled with the defaults if there is none.
catalog::Object ensure_captured(Oid source);

struct SchemaOutcome {
    Oid source;
    std::optional<String> capture_instance;
    std::optional<String> skipped;
};

// Enables each table of a schema. Column lists apply where the columns exist.
Vector<SchemaOutcome> enable_schema(const String& schema, const EnableRequest& options);

} // namespace cdc::store
