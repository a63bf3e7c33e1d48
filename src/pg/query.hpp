// Running SQL. Everything runs as the current user: see pg/role.hpp.
#pragma once

#include "pg/role.hpp"
#include "pg/value.hpp"

struct _SPI_plan;

namespace cdc::pg {

using Parameters = std::initializer_list<Value>;
using RowVisitor = FunctionRef<void(const Row&)>;
using SlotVisitor = FunctionRef<void(TupleTableSlot*)>;

// Which snapshot a statement reads by.
enum class See {
    statement, // what any statement in a volatile function sees
    latest,    // everything committed, whatever the isolation level
    active,    // the active snapshot, exactly; read-only
};

struct QueryOptions {
    See see = See::statement;
    bool keep_plan = false;                // for a statement whose text is constant
    EphemeralNamedRelation rows = nullptr; // what it may read besides tables: see pg/row_store.hpp
    // Passes over FORCE ROW LEVEL SECURITY on the current user's own tables. The text must hold nothing that a user
    // wrote, since parsing a literal can call a domain's checks.
    bool as_table_owner = false;
    std::span<const EphemeralNamedRelation> more_rows = {}; // for a statement that reads several row stores
};

// Runs one statement and returns the number of rows that it processed.
uint64 execute(const Sql& statement, Parameters parameters = {}, QueryOptions options = {});

// Runs one statement and returns its rows, copied into the current memory context.
Vector<Row> query(const Sql& statement, Parameters parameters = {}, QueryOptions options = {});

// Calls `visit` with each row as it is produced. The row, and whatever `visit` allocates, last until it returns.
void for_each_row(const Sql& statement, Parameters parameters, QueryOptions options, RowVisitor visit);

// The same, for a caller who needs the types of the columns.
void for_each_slot(const Sql& statement, Parameters parameters, QueryOptions options, SlotVisitor visit);

// A statement that is planned once, to use indexes, and run many times. It lasts as long as the current memory context.
class PreparedQuery {
public:
    PreparedQuery(const Sql& statement, Vector<Oid> types, See see);

    // Calls `visit`, in the caller's memory context, with each row until it returns false.
    void run(std::span<const NullableDatum> parameters, FunctionRef<bool(const Row&)> visit) const;

private:
    Vector<Oid> types_;
    See see_;
    _SPI_plan* plan_;
};

// Keeps the planner to index lookups. Statistics lag behind a growing table, and a scan of it for each key would take
// quadratic time.
void prefer_indexes(const LocalSettings& settings);

// Makes everything that has committed, and this transaction's own work, the active snapshot for a scope.
class LatestSnapshot {
public:
    LatestSnapshot();
    ~LatestSnapshot();
    LatestSnapshot(const LatestSnapshot&) = delete;
    LatestSnapshot& operator=(const LatestSnapshot&) = delete;

    operator Snapshot() const { return snapshot_; }

private:
    Snapshot snapshot_;
};

// Refuses a call that writes, unless the transaction may write and takes a new snapshot for each statement.
void require_read_committed(const char* function);

} // namespace cdc::pg
