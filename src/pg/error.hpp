// Errors. The server's leave by longjmp and never become exceptions, so destructors don't run: whatever a scope
// holds must be something that the server releases on abort.
#pragma once

#include <source_location>
#ifndef __cpp_lib_source_location
#include <experimental/source_location>
#endif

#include "pg/server.hpp"

namespace cdc::pg {

// Where an error is raised. Clang 14, which lints this code, can't read the std::source_location of GCC's library.
#ifdef __cpp_lib_source_location
using Location = std::source_location;
#else
using Location = std::experimental::source_location;
#endif

struct Advice {
    String detail = {};
    String hint = {};
};

[[noreturn]] void fail(int sqlstate, const String& message, const Advice& advice = {},
                       Location location = Location::current());

// Reports at a level below ERROR.
void report(int level, int sqlstate, const String& message, const Advice& advice = {},
            Location location = Location::current());

// Runs code that the server called, turning a C++ exception into an error after leaving the handler.
template <class Body>
decltype(auto) guard(const Body& body) {
    std::array<char, 128> what; // NOLINT(cppcoreguidelines-pro-type-member-init): filled on failure only
    int sqlstate = ERRCODE_INTERNAL_ERROR;
    try {
        return body();
    } catch (const std::bad_alloc&) {
        sqlstate = ERRCODE_OUT_OF_MEMORY;
        strlcpy(what.data(), "out of memory", what.size());
    } catch (const std::exception& exception) {
        strlcpy(what.data(), exception.what(), what.size());
    }
    ereport(ERROR, errcode(sqlstate), errmsg_internal("%s", what.data()));
    pg_unreachable();
}

// Runs `body` and returns its error, if any, in the caller's memory context. The caller must abort the transaction.
ErrorData* catch_error(FunctionRef<void()> body);

// Runs `body` in a subtransaction. On an error its work is undone and the error returned; a cancel is raised again.
ErrorData* attempt(FunctionRef<void()> body);

// Runs `body` in a subtransaction that is rolled back either way, which releases its locks. Returns its error.
ErrorData* try_out(FunctionRef<void()> body);

// The same, but the error is raised.
void dry_run(FunctionRef<void()> body);

// Gives a variable a value while `body` runs, however that ends.
template <class T>
void with_value(T& variable, T value, FunctionRef<void()> body) {
    const T previous = std::exchange(variable, value);
    ErrorData* error = catch_error(body);
    variable = previous;
    if (error != nullptr) {
        ReThrowError(error);
    }
}

} // namespace cdc::pg
