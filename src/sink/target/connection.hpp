// A connection to a sink's target. Every wait can be cancelled, and an error of the target is raised here.
#pragma once

#include "catalog/access.hpp"
#include "sink/target/connect.hpp"

struct pg_conn;
struct pg_result;

namespace cdc::sink {

// A row's values as text; null for NULL.
using Fields = std::span<const char* const>;
using FieldVisitor = FunctionRef<void(Fields)>;

// Whether a target that says nothing for two minutes is given up. A statement over a whole table may take any time.
enum class Wait { bounded, unbounded };

class Connection {
public:
    struct Use {
        ObjectId sink;
        bool is_kept; // for the next use by this process
        FunctionRef<void()> on_delay;
    };

    // Gives `body` a connection. An error closes it, which rolls back what `body` has begun.
    static void with(const ConnectOptions& options, const Use& use, FunctionRef<void(Connection&)> body);
    static void close_idle();

    // These wait for the end of the statements. execute() returns the number of rows that the last one processed.
    // DDL must go by itself, since Citus passes the whole text on to its workers.
    int64 execute(const Sql& statements, Wait wait = Wait::bounded);
    void for_each_row(const Sql& query, FieldVisitor visit, Wait wait = Wait::bounded);
    Vector<Strings> query(const Sql& query); // NULL reads as empty

    // Runs a statement under a savepoint. Returns false, with the statement undone, if the data doesn't allow it.
    bool attempt(const Sql& statement);

    // These return while the target is still at work, so its error may be raised by the next call. Each parameter is a
    // text[] in binary form.
    void send(const Sql& statement, std::span<const StringInfoData> parameters);
    void begin_copy(const Sql& statement);
    void copy(StringView data);
    void end_copy();

private:
    Connection(const ConnectOptions& options, const Use& use) : options_(options), use_(use) {}

    void open();
    bool resume();
    void close();
    void await(int events, TimestampTz deadline);
    void flush();
    void start(const Sql& statements);
    pg_result* next_result(Wait wait);
    int64 finish(Wait wait);
    void require(bool has_succeeded) const;
    [[noreturn]] void raise_result() const;

    const ConnectOptions& options_;
    Use use_;
    pg_conn* link_ = nullptr;
    pg_result* result_ = nullptr; // the last one
    TimestampTz delay_at_ = DT_NOEND;
};

} // namespace cdc::sink
