// Keeping one role's code from running with another's rights. The server calls the IMMUTABLE functions in a table's
// definition as whichever user has it loaded, by DDL or by planning a query.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

// Whether a role has all the rights of the current user, and so gains nothing if its code runs.
bool is_trusted(Oid role);

// In this scope, a call of a function whose owner isn't trusted is an error. An abort ends it too.
class TrustedCodeOnly {
public:
    TrustedCodeOnly();
    ~TrustedCodeOnly();
    TrustedCodeOnly(const TrustedCodeOnly&) = delete;
    TrustedCodeOnly& operator=(const TrustedCodeOnly&) = delete;

private:
    Oid previous_user_;
    int previous_context_ = 0;
};

// Installs the hook that enforces TrustedCodeOnly.
void watch_function_calls();

// Loads a table's partition key and the expressions of its indexes as its owner. The server keeps what it has loaded.
void load_expressions_as_owner(Relation table);

} // namespace cdc::pg
