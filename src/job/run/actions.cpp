#include "job/run/actions.hpp"

#include "control/schedule/on_demand.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "pg/statement.hpp"

namespace cdc::job {
namespace {

// A loop's rows are held in memory while the loop's steps commit.
constexpr std::size_t most_loop_rows = 100000;

void add_with_inputs(ObjectId id, Set<ObjectId>& objects) {
    check_stack_depth();
    if (objects.insert(id).second) {
        for (const ObjectId input : catalog::dependencies_of(id)) {
            add_with_inputs(input, objects);
        }
    }
}

Set<ObjectId> applied_with(const catalog::Object& target) {
    Set<ObjectId> objects;
    add_with_inputs(target.id, objects);
    if (target.kind == catalog::kind::task) {
        for (const catalog::Object& object : catalog::all_objects()) {
            if (object.task == target.id && pg::acts_for(catalog::owner_of(object))) {
                objects.insert(object.id);
            }
        }
    }
    return objects;
}

} // namespace

void run_script(const String& script, StepLog& log) {
    for (const pg::Statement& statement : pg::split_statements(script)) {
        log.trace(statement.text, {}, statement.has_plan());
        const auto rows = static_cast<int64>(pg::execute(statement.text));
        log.counts.read += statement.kind == T_SelectStmt ? rows : 0;
        log.counts.inserted += statement.kind == T_InsertStmt ? rows : 0;
        log.counts.updated += statement.kind == T_UpdateStmt || statement.kind == T_MergeStmt ? rows : 0;
        log.counts.deleted += statement.kind == T_DeleteStmt ? rows : 0;
    }
}

bool run_apply(const catalog::Object& target, StepLog& log, Set<ObjectId>& done) {
    const control::AppliedPart part = control::apply_part(catalog::reread(target), done);
    for (const control::Applied& applied : part.results) {
        log.note(text("applied {} changes to {} \"{}\"", applied.changes, applied.kind, applied.name));
        log.counts.read += target.kind == catalog::kind::task || applied.name == target.name ? applied.changes : 0;
    }
    if (!part.put_off.empty()) {
        return false;
    }
    for (const ObjectId id : applied_with(target)) {
        if (const catalog::Object object = catalog::get_object(id);
            !object.last_error.empty() && !control::is_paused(object)) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("{} is in error: {}", object.display(), object.last_error));
        }
    }
    return true;
}

void read_loop_rows(const String& query, StepLog& log, Vector<Values>& rows) {
    const pg::Select select = pg::describe_select(query);
    Strings names;
    for (const pg::Column& column : select.columns) {
        names.push_back(text("c{}", column.position));
    }
    const auto as_text = [](const String& name) { return column_of("q", name) + "::pg_catalog.text"; };
    const Sql statement =
        names.empty()
            ? select.text
            : sql("SELECT {texts} FROM {query} q ({names})",
                  {{"texts", join_each(names, as_text)}, {"query", select.subquery()}, {"names", column_list(names)}});
    log.trace(statement);
    const pg::LocalSettings settings;
    settings.set("DateStyle", "ISO");
    rows.clear();
    pg::for_each_row(statement, {}, {}, [&](const pg::Row& row) {
        if (rows.size() == most_loop_rows) {
            pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("a loop can have at most {} rows", most_loop_rows));
        }
        const pg::InContext lasting(static_cast<MemoryContext>(rows.get_allocator().arena()));
        Values& values = rows.emplace_back();
        for (const pg::Column& column : select.columns) {
            values[column.name] = row.optional<String>(column.position);
        }
    });
    log.counts.read = static_cast<int64>(rows.size());
}

} // namespace cdc::job
