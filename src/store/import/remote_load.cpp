#include "store/import/remote_load.hpp"

#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "store/import/past_writer.hpp"
#include "store/load/first_versions.hpp"
#include "store/load/load.hpp"
#include "store/remote/remote_history.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/key.hpp"
#include "store/schema/source.hpp"

namespace cdc::store {
namespace {

// The snapshot there is older than the lock, and a rewrite in between hides every row from it.
[[noreturn]] void refuse_rewritten(const catalog::Instance& instance) {
    pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             text("the other database has rewritten {} since this transaction took its snapshot there",
                  pg::display_name(instance.source)),
             {.hint = "Try the transaction again."});
}

int64 load_current_rows(const catalog::Instance& instance, const RemoteFeed& feed, Lsn lsn) {
    int64 rows = 0;
    with_remote_view(instance, *feed.current_view, remote_declarations(instance), [&](Oid current) {
        const pg::LatestSnapshot snapshot;
        const Sql query =
            sql("SELECT {columns} FROM {current}",
                {{"columns", join_each(instance.columns, stored_value)}, {"current", pg::name_of(current)}});
        rows = store_first_rows(instance, query, lsn, feed.applied_time);
    });
    return rows;
}

// The versions that were open when the retained history starts are its first load. Returns whether any is closed.
bool read_remote_versions(const catalog::Instance& instance, const RemoteHistory& history, Oid view, PastRows& rows) {
    enum Field { from, to, operation, user, actor, first_value };
    const Sql query = sql(R"(
        SELECT hdr__from_timestamp, hdr__to_timestamp, hdr__operation::"char", hdr__user, hdr__actor, {columns}
        FROM {view})",
                          {{"columns", join_each(instance.columns, stored_value)}, {"view", pg::name_of(view)}});
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    bool has_closed = false;
    const pg::RunAs owner(instance.owner());
    pg::for_each_row(query, {}, {}, [&](const pg::Row& row) {
        for (int i = 0; i < std::ssize(instance.columns); ++i) {
            image.values[i] = row.datum(first_value + i);
            image.nulls[i] = row.is_null(first_value + i);
        }
        require_whole_key(instance, image);
        const bool is_delete = capture::operation::is_delete(row.get<char>(operation));
        const bool is_first = row.get<int64>(from) <= history.from;
        const TimestampTz end = row.get<int64>(is_delete ? from : to);
        has_closed |= row.get<int64>(to) != DT_NOEND;
        if (end > history.from) {
            rows.add({.image = image,
                      .from = is_first ? history.from : row.get<int64>(from),
                      .to = end,
                      .operation = is_first ? capture::operation::load : row.get<char>(operation),
                      .user = {row.datum(user), row.is_null(user)},
                      .actor = {row.datum(actor), row.is_null(actor)}});
        }
    });
    return has_closed;
}

int64 load_versions(const catalog::Instance& instance, const RemoteFeed& feed, const RemoteHistory& history, Lsn lsn) {
    PastRows rows(instance);
    bool has_closed = false;
    with_remote_versions(instance, history.view,
                         [&](Oid view) { has_closed = read_remote_versions(instance, history, view, rows); });
    if (!has_closed && find_history(instance, feed).value_or(history).is_rewritten) {
        refuse_rewritten(instance);
    }
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    const pg::LatestSnapshot snapshot;
    const PastWritten written = write_past({instance, lsn, DT_NOEND, pg::display_name(instance.source)}, rows);
    index_first_versions(instance);
    finish_load(instance, lsn, history.from);
    for (const Gap& gap : history.gaps) {
        add_past_gap(instance.id, gap);
        CacheInvalidateRelcacheByRelid(instance.current_table); // time travel caches whether a table has gaps
    }
    return written.live_keys;
}

} // namespace

int64 load_remote(const catalog::Instance& instance, Lsn lsn) {
    const RemoteFeed feed = find_feed(instance);
    if (!feed.applied || !feed.current_view) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text(feed.applied ? "the other database has dropped the current view of {}"
                                   : "the other database has yet to load {}",
                      pg::display_name(instance.source)),
                 {.hint = feed.applied ? "Use capture => 'compare', with key_columns."
                                       : "Call cdc_apply there, or wait for its worker."});
    }
    const Lsn position = *feed.applied;
    acknowledge(instance, feed, lsn, position);
    const std::optional<RemoteHistory> history = instance.keeps_history() ? find_history(instance, feed) : std::nullopt;
    const int64 rows = history ? load_versions(instance, feed, *history, lsn) : load_current_rows(instance, feed, lsn);
    // Row security there may have changed meanwhile, as in pull().
    if (find_feed(instance).is_rewritten && rows == 0) {
        refuse_rewritten(instance);
    }
    catalog::Cursor cursor = catalog::read_cursor(instance.id).value_or(catalog::Cursor{});
    cursor.remote_lsn = position;
    catalog::write_cursor(instance.id, cursor);
    note_import(instance.id, cursor.history_from, cursor.history_from, 0);
    return rows;
}

} // namespace cdc::store
