#include "job/flow/table_target.hpp"

#include "job/flow/table_sql.hpp"
#include "job/flow/template_table.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::job {
namespace {

// When bad rows are skipped, this many rows share a statement. A statement that fails is tried again in parts.
constexpr int64 rows_per_statement = 10000;
constexpr int64 parts_per_split = 8;

// A table this small may lose any share of its rows.
constexpr int64 small_table = 100;

Mapping map_to_table(const Flow& flow, const pg::Select& query, Oid table) {
    const String target = text("table {}", pg::display_name(table));
    Mapping mapping(flow, query, pg::columns_of(table), target);
    const Strings key =
        flow.key_columns.empty() && flow.matches_keys() ? pg::primary_key_of(table).columns : flow.key_columns;
    if (key.empty() && flow.matches_keys()) {
        pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION, text("{} has no primary key to match rows by", target),
                 {.hint = "Pass key_columns."});
    }
    for (const String& name : key) {
        const bool is_of_query = !flow.key_columns.empty() && pg::find_column(mapping.from, name) != nullptr;
        const Vector<pg::Column>& side = is_of_query ? mapping.from : mapping.to;
        const pg::Column* column = pg::find_column(side, name);
        if (column == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("the query does not give key column \"{}\"", name),
                     {.hint = "Add it to the query, or pass other key_columns."});
        }
        if (flow.matches_keys()) {
            mapping.key.push_back(column - side.data());
        }
    }
    return mapping;
}

bool refers_to_itself(Oid table) {
    return !catalog::query("SELECT FROM pg_constraint WHERE conrelid = $1 AND confrelid = $1", {pg::Reference{table}})
                .empty();
}

// Visits the rows of a store in smaller stores.
void for_each_part(const pg::RowStore& rows, int64 size, FunctionRef<void(const pg::RowStore&)> visit) {
    const pg::Scratch memory;
    rows.rewind();
    for (int64 left = rows.size(); left > 0; left -= size) {
        memory.reset();
        const pg::InContext scope(memory);
        pg::RowStore part(rows.shape());
        while (part.size() < std::min(size, left)) {
            part.add(rows.next());
        }
        visit(part);
    }
}

class TableLoad {
public:
    TableLoad(const Flow& flow, const pg::Select& query, Oid table, StepLog& log)
        : flow_(flow), table_(table), log_(log), mapping_(map_to_table(flow, query, table)),
          statements_(flow, table, mapping_), write_(flow.matches_keys() ? statements_.upsert() : statements_.insert()),
          input_(flow, mapping_), is_recursive_(refers_to_itself(table)) {
        input_.fill(query, log);
    }

    // Deleting first frees unique values. But where rows refer to each other, deleting first would hit the rows that
    // are about to be repointed.
    void run() {
        const bool knows_all_keys = log_.counts.rejected == 0;
        if (flow_.matches_keys()) {
            require_distinct_keys();
        }
        if (flow_.mode == Flow::Mode::replace) {
            log_.counts.deleted = execute(statements_.delete_all());
        }
        const bool deletes = flow_.mode == Flow::Mode::sync && has_missing_rows(knows_all_keys);
        if (deletes && !is_recursive_) {
            log_.counts.deleted = execute(statements_.delete_missing());
        }
        log_.trace(write_, input_.rows().as_table(input_name));
        if (log_.allows_rejects()) {
            write_good_rows();
        } else {
            write_all_rows();
        }
        if (deletes && is_recursive_) {
            log_.counts.deleted = execute(statements_.delete_missing());
        }
    }

private:
    using BadRowVisitor = FunctionRef<void(ErrorData*, TupleTableSlot*)>;

    int64 execute(const Sql& statement) {
        log_.trace(statement, input_.rows().as_table(input_name));
        return static_cast<int64>(pg::execute(statement, {}, input_.rows().as_table(input_name)));
    }

    Vector<pg::Row> ask(const Sql& statement) {
        log_.trace(statement, input_.rows().as_table(input_name));
        return pg::query(statement, {}, input_.rows().as_table(input_name));
    }

    void require_distinct_keys() {
        for (const pg::Row& duplicate : ask(statements_.find_duplicate())) {
            Strings names;
            for (const std::size_t i : mapping_.key) {
                names.push_back(mapping_.to[i].name);
            }
            const bool has_lines = duplicate.get<int64>(1) != duplicate.get<int64>(2);
            pg::fail(ERRCODE_UNIQUE_VIOLATION,
                     text("the input has key ({})=({}) more than once{}", join(names), duplicate.get<String>(0),
                          has_lines ? text(", on lines {} and {}", duplicate.get<int64>(1), duplicate.get<int64>(2))
                                    : String()));
        }
    }

    // A row that was rejected before its key was known may be any of those that seem to be missing.
    bool has_missing_rows(bool knows_all_keys) {
        const pg::Row counts = ask(statements_.count_missing()).front();
        const auto total = counts.get<int64>(0);
        const auto missing = counts.get<int64>(1);
        if (missing > 0 && !knows_all_keys) {
            log_.note(
                text("deletes nothing, because the rejected rows may be among the {} that the input lacks", missing));
            return false;
        }
        if (total > small_table && static_cast<double>(missing) > flow_.max_deleted * static_cast<double>(total)) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("sync would delete {} of the {} rows of {}, more than max_deleted allows", missing, total,
                          pg::display_name(table_)),
                     {.hint = "If the input is complete, raise max_deleted with cdc_alter."});
        }
        return missing > 0;
    }

    ErrorData* try_to_write(const pg::RowStore& rows) {
        return pg::attempt([&] {
            if (flow_.matches_keys()) {
                const pg::Row counts = pg::query(write_, {}, rows.as_table(input_name)).front();
                log_.counts.updated += counts.get<int64>(0);
                log_.counts.inserted += counts.get<int64>(1);
            } else {
                log_.counts.inserted += static_cast<int64>(pg::execute(write_, {}, rows.as_table(input_name)));
            }
        });
    }

    void write_around_bad_rows(const pg::RowStore& rows, BadRowVisitor visit) {
        if (ErrorData* error = try_to_write(rows)) {
            find_bad_rows(rows, error, visit);
        }
    }

    // Writes the rest of some rows that have failed together.
    void find_bad_rows(const pg::RowStore& rows, ErrorData* error, BadRowVisitor visit) {
        if (!is_fault_of_row(*error) || rows.size() == 0) {
            ReThrowError(error);
        }
        if (rows.size() == 1) {
            rows.rewind();
            visit(error, rows.next());
            return;
        }
        for_each_part(rows, std::min(rows_per_statement, (rows.size() + parts_per_split - 1) / parts_per_split),
                      [&](const pg::RowStore& part) { write_around_bad_rows(part, visit); });
    }

    void reject(ErrorData* error, TupleTableSlot* row) {
        const Origin origin = input_.origin_of(pg::Row(row));
        name_line(error, origin);
        log_.reject(error, origin);
    }

    // The search for the bad row's line could go astray among rows that refer to each other.
    void write_all_rows() {
        ErrorData* error = try_to_write(input_.rows());
        if (error == nullptr) {
            return;
        }
        if (!is_recursive_ || error->sqlerrcode != ERRCODE_FOREIGN_KEY_VIOLATION) {
            find_bad_rows(input_.rows(), error, [&](ErrorData* own, TupleTableSlot* row) {
                if (own->sqlerrcode == error->sqlerrcode) {
                    reject(own, row);
                }
            });
        }
        ReThrowError(error);
    }

    void write_good_rows() {
        pg::execute("SET CONSTRAINTS ALL IMMEDIATE");
        pg::RowStore orphans(input_.rows().shape());
        int64 done = 0;
        for_each_part(input_.rows(), rows_per_statement, [&](const pg::RowStore& part) {
            write_around_bad_rows(part, [&](ErrorData* error, TupleTableSlot* row) { set_aside(error, row, orphans); });
            done += part.size();
            log_.show_progress((1 + static_cast<double>(done) / static_cast<double>(input_.rows().size())) / 2);
        });
        adopt(orphans);
    }

    // A row may come before the row that it refers to.
    void set_aside(ErrorData* error, TupleTableSlot* row, pg::RowStore& orphans) {
        if (is_recursive_ && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION) {
            orphans.add(row);
        } else {
            reject(error, row);
        }
    }

    void adopt(const pg::RowStore& orphans) {
        check_stack_depth();
        if (orphans.size() == 0) {
            return;
        }
        pg::RowStore left(orphans.shape());
        write_around_bad_rows(orphans, [&](ErrorData* error, TupleTableSlot* row) { set_aside(error, row, left); });
        if (left.size() < orphans.size()) {
            adopt(left);
        } else {
            write_around_bad_rows(left, [&](ErrorData* error, TupleTableSlot* row) { reject(error, row); });
        }
    }

    const Flow& flow_;
    Oid table_;
    StepLog& log_;
    Mapping mapping_;
    TableSql statements_;
    Sql write_;
    Input input_;
    bool is_recursive_;
};

} // namespace

void check_table_target(const Flow& flow, const pg::Select& query) {
    const Oid table = prepare_target(flow, query.columns, Loss::of_replaced_rows);
    const Mapping mapping = map_to_table(flow, query, table);
    const TableSql statements(flow, table, mapping);
    const Input input(flow, mapping);
    const auto plan = [&](const Sql& statement) { pg::explain(statement, input.rows().as_table(input_name)); };
    plan(flow.matches_keys() ? statements.upsert() : statements.insert());
    if (flow.mode == Flow::Mode::replace || flow.mode == Flow::Mode::sync) {
        plan(flow.mode == Flow::Mode::sync ? statements.delete_missing() : statements.delete_all());
    }
}

// Flows into one table take turns, by a lock that nothing else takes.
void load_table(const Flow& flow, const pg::Select& query, StepLog& log) {
    const Oid table = prepare_target(flow, query.columns, Loss::of_replaced_rows);
    LockDatabaseObject(RelationRelationId, table, 0, flow.mode == Flow::Mode::append ? ShareLock : ExclusiveLock);
    TableLoad(flow, query, table, log).run();
}

} // namespace cdc::job
