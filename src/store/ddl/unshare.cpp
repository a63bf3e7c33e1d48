#include "store/ddl/unshare.hpp"

#include "catalog/cursor.hpp"
#include "generated/generate.hpp"
#include "store/read/change_reader.hpp"

namespace cdc::store {
namespace {

void complete_changes(const catalog::Instance& instance, const Vector<SharedColumn>& columns) {
    const pg::LatestSnapshot snapshot;
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance.id, snapshot);
    if (!cursor) {
        return;
    }
    const auto stays_in_run = [&](const Omission& omission) {
        return omission.commit.lsn <= cursor->lsn &&
               std::ranges::find(columns, omission.column.ordinal - 1, &SharedColumn::index) == columns.end();
    };
    ChangeCompleter completer(instance, stays_in_run);
    const capture::Range range{.after = columns.empty() ? cursor->lsn : no_lsn};
    ChangeReader reader(instance, {.snapshot = snapshot, .range = range, .with_own_changes = true}, nullptr,
                        &completer);
    while (reader.next()) {
        CHECK_FOR_INTERRUPTS();
    }
    completer.finish();
    CommandCounterIncrement();
}

} // namespace

void complete_rows(const catalog::Instance& instance, const Vector<SharedColumn>& columns) {
    const generated::Generating owner(instance.owner());
    complete_changes(instance, columns);
    for (const SharedColumn& column : columns) {
        if (instance.keeps_history()) {
            pg::execute(
                sql("UPDATE {prior} p SET {name} = {value} WHERE num_nulls({name}) = 1 AND num_nulls({value}) = 0",
                    {{"prior", pg::name_of(instance.prior_table)},
                     {"name", Identifier{instance.columns[column.index].name}},
                     {"value", value_in_run(instance, column)}}),
                {}, {.see = pg::See::latest});
        }
        drop_runs(instance, column);
    }
}

} // namespace cdc::store
