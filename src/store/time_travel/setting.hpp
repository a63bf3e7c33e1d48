// The instant that a session reads at. It is kept in a hidden setting, so that the server ends it with a transaction, a
// savepoint or RESET ALL, and hands it to parallel workers.
#pragma once

#include "store/past/past_request.hpp"

namespace cdc::store {

struct AsOf {
    TimestampTz instant = 0;
    Uncaptured uncaptured = Uncaptured::error;
    Oid definer = InvalidOid; // the owner of the SECURITY DEFINER function that chose the instant, if one did

    // Whose choice the instant is. That role needs the right to read the histories even within another's function.
    Oid chooser() const { return definer != InvalidOid ? definer : GetOuterUserId(); }

    friend bool operator==(const AsOf&, const AsOf&) = default;
};

// Nothing while the session reads the present.
const std::optional<AsOf>& session_as_of();

void assign_as_of(const std::optional<AsOf>& as_of, GucAction action);

// Has the saved plans discarded at the next change of the instant, since one of them may hold what was read at this
// one.
void tie_plans_to_instant();

// `prepare` is called once, as the session first gets an instant.
void define_as_of_setting(void (*prepare)());

} // namespace cdc::store
