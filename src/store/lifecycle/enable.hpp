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
    Strings standing_exclusions = {}; // a new instance leaves these out too, also once the table gains such a column
};

// Enables a table as the current user, or checks that it is enabled just so.
catalog::Object enable_table(const EnableRequest& request);

// The same for one of several tables that are loaded as of one instant: see draw_load_stamp().
catalog::Object enable_table(const EnableRequest& request, Lsn stamp);

// The instance that captures a table, enabled with the defaults if there is none.
catalog::Object ensure_captured(Oid source);

// Whether an error is about a table, rather than about the arguments or the server.
bool is_about_table(int sqlstate);

} // namespace cdc::store
