// cdc.skipped_tables: why a table of a followed schema isn't captured, and when the worker tries it again.
//
// A migration writes here as it commits, and must not fail or wait for that. So rows are only added and removed,
// without a statement. One that another transaction is removing is passed over, and so a table can have several for a
// while.
#pragma once

#include "catalog/access.hpp"

namespace cdc::store {

struct Skip {
    String reason;
    std::optional<TimestampTz> retry_at = {};      // nothing if the table is left alone until a user enables it
    int32 failures = 0;                            // in a row
    std::optional<TimestampTz> failing_since = {}; // if the table could be captured, but enabling it fails
};

// The retry_at of a table that only its own next DDL tries again.
inline constexpr TimestampTz at_next_ddl = DT_NOEND;

inline constexpr const char* disabled_by_user = "it was disabled";

std::optional<Skip> find_skip(Oid table);

// Replaces what was noted of a table.
void note_skip(Oid table, const Skip& skip);

void clear_skip(Oid table);
void clear_skips_in(Oid schema);

// The tables whose time for another try has come, up to `limit`.
Vector<Oid> tables_to_retry(std::size_t limit);

// The tables whose enabling has failed since an instant or longer.
Vector<Oid> tables_failing_since(TimestampTz instant);

// An error's message, less the words that only name the table.
String message_about(const ErrorData& error, Oid table);

// That message as a skip's reason. Monitors read a reason, and it outlasts cdc_forget, so it has only the SQLSTATE of
// an error that may quote a row.
String reason_in(const ErrorData& error, Oid table);

} // namespace cdc::store
