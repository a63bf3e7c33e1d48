// How a role reaches a foreign server of postgres_fdw: libpq's options, under that wrapper's rules for passwords.
#pragma once

#include "pg/server.hpp"

namespace cdc::sink {

struct ConnectOptions {
    // An error if the role may not use the server, has no user mapping, or lacks a password that it needs.
    ConnectOptions(const String& server_name, Oid role);

    String server;
    Map<String, String> values;
    bool needs_password = false; // the target must ask for it, lest the role gain the rights of this server's account

    // In microseconds.
    int64 timeout() const;

    // Differs if anything does that a connection was made by.
    uint64 fingerprint() const;

    [[noreturn]] void refuse_without_password(const char* detail) const;
};

} // namespace cdc::sink
