// The foreign tables through which a feed in another database is read. postgres_fdw's one remote snapshot for each
// transaction makes the horizon, the rows and the changes agree.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

namespace role {
inline constexpr const char* remote_directory = "remote directory";
inline constexpr const char* remote_commits = "remote commits";
inline constexpr const char* remote_feed = "remote feed";
inline constexpr const char* remote_status = "remote status";
inline constexpr const char* remote_actors = "remote actors";
} // namespace role

inline constexpr std::array remote_roles{role::remote_directory, role::remote_commits, role::remote_feed,
                                         role::remote_status, role::remote_actors};

// What the other database says of the table.
struct RemoteFeed {
    String instance;
    String view;
    Strings key;
    Lsn min_lsn;
    Lsn horizon;
    std::optional<QualifiedName> current_view;
    std::optional<Lsn> applied; // nothing before its first load
    bool is_rewritten;          // its current table, since this transaction's snapshot there
    TimestampTz applied_time;   // earlier than the commit time of every change after `applied`
};

// What the other database calls a column of a foreign table.
String remote_column_name(Oid table, const String& name);

// The instance's columns, as a foreign table over a view there declares them.
Sql remote_declarations(const catalog::Instance& instance);

// The key that the other database captures the table by, in the foreign table's column names.
Strings remote_key(Oid source);

// Refuses a feed whose key has gained columns, since two of its rows may share the key that they have here.
void require_key_of_feed(const catalog::Instance& instance, const RemoteFeed& feed);

// Creates the foreign tables for the remote feed.
void create_remote_tables(const catalog::Instance& instance, FunctionRef<QualifiedName(const char* part)> name_for);

// One of those tables, by its role.
QualifiedName remote_table(const catalog::Instance& instance, const char* which);

// Asks the other database, after making the foreign tables anew if they no longer fit the source. It refuses a user
// from whom its row security would hide rows.
RemoteFeed find_feed(const catalog::Instance& instance);

// Tells the other database that it need not keep the changes through `position` for this table.
void acknowledge(const catalog::Instance& instance, const RemoteFeed& feed, Lsn first_lsn, Lsn position);

// While `use` runs, gives it a foreign table over some columns of a view there.
void with_remote_view(const catalog::Instance& instance, const QualifiedName& view, const Sql& columns,
                      FunctionRef<void(Oid)> use);

} // namespace cdc::store
