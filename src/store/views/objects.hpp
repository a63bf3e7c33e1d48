// The relations and functions that are generated for a captured table.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

// Roles beside those of catalog/instance.hpp. A type's role stands for the function that returns it too.
namespace role {
inline constexpr const char* current_view = "current view";
inline constexpr const char* live_view = "live view";
inline constexpr const char* history_view = "history view";
inline constexpr const char* live_history_view = "live history view";
inline constexpr const char* changes_view = "changes view";
inline constexpr const char* feed_view = "feed view";
inline constexpr const char* as_of_type = "as-of type";
inline constexpr const char* all_changes_type = "all changes type";
inline constexpr const char* net_changes_type = "net changes type";
} // namespace role

// Creates an instance's tables, views and functions, and records the tables in `instance`. Fails if a name is taken.
void create_objects(const catalog::Object& object, catalog::Instance& instance, Oid owner);

// Whether a name that an instance's task and stem would give it belongs to something else.
bool is_stem_taken(const catalog::Object& object, Oid owner);

// Frees the tables and types from the views and functions over them, so that a column can be dropped or retyped.
void stub_views(const catalog::Object& object, const catalog::Instance& instance);

// A transform's as-of function has its columns in the order of the transform's table. If the order differs,
// renew_as_of_type() makes the function anew, as a stub.
bool has_as_of_columns(const catalog::Instance& instance);
void renew_as_of_type(const catalog::Object& object, const catalog::Instance& instance);

// Makes the views and functions again that are missing.
void restore_views(const catalog::Object& object, const catalog::Instance& instance);

// Makes the views and functions that still exist match the instance's columns and its source's row security.
void refresh_views(const catalog::Object& object, const catalog::Instance& instance);

// Redefines only the views that read the prior table.
void refresh_history_views(const catalog::Object& object, const catalog::Instance& instance);

// Redefines only the _current and _history views.
void refresh_applied_views(const catalog::Object& object, const catalog::Instance& instance);

} // namespace cdc::store
