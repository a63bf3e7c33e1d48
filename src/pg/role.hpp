// Acting as another role, under settings that no caller can steer. An abort restores both.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

// Bits that pg_cdc adds to the server's security context, which an abort restores.
namespace security {
inline constexpr int run_as = 1 << 20;
inline constexpr int trusted_code_only = 1 << 21;

bool has(int bit);
} // namespace security

// Undoes the settings made in a scope.
class LocalSettings {
public:
    LocalSettings() : level_(NewGUCNestLevel()) {}
    ~LocalSettings() { AtEOXact_GUC(false, level_); }
    LocalSettings(const LocalSettings&) = delete;
    LocalSettings& operator=(const LocalSettings&) = delete;

    void set(const char* name, const char* value) const;

    // Makes values print and parse alike in every session: ISO dates, UTC.
    void pin_formats() const;

private:
    int level_;
};

// Runs a scope as a role, in a security-restricted operation with a fixed search_path. A row security policy that
// would apply is an error, so that no scan silently misses rows; see also QueryOptions::as_table_owner.
class RunAs {
public:
    explicit RunAs(Oid role);
    ~RunAs() { SetUserIdAndSecContext(previous_role_, previous_context_); }
    RunAs(const RunAs&) = delete;
    RunAs& operator=(const RunAs&) = delete;

    const LocalSettings& settings() const { return settings_; }

private:
    LocalSettings settings_;
    Oid previous_role_ = InvalidOid;
    int previous_context_ = 0;
};

// Sets the search_path that a new session of the current user has, followed by these schemas. No caller can steer it.
void use_own_search_path(const LocalSettings& settings, const Set<Oid>& schemas);

// Runs `body`, and again under the current user's own search_path if a name wasn't found: the functions in the user's
// indexes and domains may rely on it.
void with_path_if_needed(Oid schema, FunctionRef<void()> body);

String role_name(Oid role);

// Whether the current user has the rights of a role.
bool acts_for(Oid role);

// Refuses a current user who doesn't. `object` is, for example, `table customers`.
void require_owner(Oid owner, const String& object);

} // namespace cdc::pg
