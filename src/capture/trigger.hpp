// The triggers on a captured table.
#pragma once

#include "pg/server.hpp"

namespace cdc::capture {

class RowBuffer;

inline constexpr const char* row_trigger = "pg_cdc_capture";
inline constexpr const char* before_truncate_trigger = "pg_cdc_before_truncate";
inline constexpr const char* after_truncate_trigger = "pg_cdc_after_truncate";

// The body of all three triggers.
void fire_trigger(FunctionCallInfo call);

// Says which function of the library calls fire_trigger.
void name_trigger_function(PGFunction function);
bool is_trigger_function(Oid function);
bool is_row_trigger(const Trigger& trigger);

// Has the row trigger write to a buffer whenever it is fired through this call record.
void fire_into(FmgrInfo& call, RowBuffer* buffer);

} // namespace cdc::capture
