// A flow: the result of one query, moved into one table or file.
#pragma once

#include "job/context/step_log.hpp"
#include "pg/statement.hpp"

namespace cdc::job {

struct Flow {
    enum class Mode { append, replace, upsert, sync };

    // An error if the options don't go together.
    explicit Flow(const catalog::Object& object);

    bool has_file() const { return !target_file.empty(); }
    bool matches_keys() const { return mode == Mode::upsert || mode == Mode::sync; }

    ObjectId id;
    String query;
    String target;
    String target_file;
    std::optional<String> file_format;
    Mode mode;
    double max_deleted;
    Strings key_columns;
    bool update_key_columns;
    bool by_position;
    std::optional<String> ignore_value;
    std::optional<int64> max_errors; // nothing unless bad rows are skipped
    bool makes_template;
    bool allow_publication;
};

// The functions below run as the current user, under the present search_path.

// Checks a flow, makes its template table, and records what it uses. The call may change the object's options.
void define_flow(catalog::Object& object);

// Fails as a run would, whatever the data. A template table takes the query's shape, so the caller must roll that
// change back.
void check_flow(const Flow& flow);

// A target file is only staged, and `staged_file` gets its path: see job/flow/file_target.hpp.
void run_flow(const Flow& flow, StepLog& log, const String& today, String& staged_file);

// The objects that a query reads: tables and models by their relations, and file formats.
Vector<ObjectId> objects_read_by(const pg::Select& query);

} // namespace cdc::job
