#include "job/context/step_log.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/statement.hpp"

namespace cdc::job {
namespace {

Vector<pg::Column> unnamed_columns(std::initializer_list<Oid> types) {
    Vector<pg::Column> columns;
    for (const Oid type : types) {
        columns.push_back({.name = "value", .type = {type}});
    }
    return columns;
}

} // namespace

StepLog::StepLog(const Run& run, const String& step, Share share)
    : run_(run), step_(step), share_(share), progress_(run.job, 0), notes_(unnamed_columns({TIMESTAMPTZOID, TEXTOID})),
      rejects_(unnamed_columns({TIMESTAMPTZOID, INT4OID, TEXTOID, INT8OID, TEXTOID})) {}

void StepLog::note(const String& message) {
    notes_.add({pg::Timestamp{GetCurrentTimestamp()}, message});
}

void StepLog::trace(const Sql& statement, pg::QueryOptions options, bool has_plan) {
    if (run_.trace) {
        note(statement.text());
    }
    if (run_.trace && has_plan) {
        note(pg::explain(statement, options));
    }
}

void StepLog::reject(ErrorData* error, const Origin& origin) {
    if (!most_rejects_ || !is_fault_of_row(*error)) {
        raise(error, origin);
    }
    rejects_.add(
        {pg::Timestamp{GetCurrentTimestamp()}, error->sqlerrcode, message_of(*error), origin.line, origin.text});
    if (++counts.rejected > *most_rejects_) {
        pg::fail(ERRCODE_DATA_EXCEPTION, text("more rows were rejected than max_errors, which is {}", *most_rejects_),
                 {.detail = text("The last: {}", error->message), .hint = "cdc.error_log lists them."});
    }
}

void StepLog::raise(ErrorData* error, const Origin& origin) {
    culprit_ = origin;
    ReThrowError(error);
}

void StepLog::save_notes() const {
    const pg::Scratch memory;
    notes_.rewind();
    while (TupleTableSlot* slot = notes_.next()) {
        memory.reset();
        const pg::InContext scope(memory);
        const pg::Row note(slot);
        log_note(run_, step_, note.get<String>(1), note.get<int64>(0));
    }
}

void StepLog::save_rejects() const {
    const pg::Scratch memory;
    rejects_.rewind();
    while (TupleTableSlot* slot = rejects_.next()) {
        memory.reset();
        const pg::InContext scope(memory);
        const pg::Row row(slot);
        log_error(
            run_, step_,
            {row.get<int32>(1), row.get<String>(2), row.optional<int64>(3), row.get<String>(4), row.get<int64>(0)});
    }
}

void StepLog::save_failure(const ErrorData& error) const {
    log_error(run_, step_, {error.sqlerrcode, message_of(error), culprit_.line, culprit_.text});
}

void StepLog::save_counts() const {
    const TimestampTz now = GetCurrentTimestamp();
    catalog::insert("step_counts", {run_.job, run_.id, step_, counts.read, counts.inserted, counts.updated,
                                    counts.deleted, counts.rejected, Interval{now - started_, 0, 0}});
}

bool is_fault_of_row(const ErrorData& error) {
    const int category = ERRCODE_TO_CATEGORY(error.sqlerrcode);
    return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
           error.sqlerrcode == ERRCODE_RAISE_EXCEPTION;
}

} // namespace cdc::job
