// cdc_diff: the versions that were open at only one of two instants, paired by key.
#include "store/audit/audit.hpp"

#include "capture/transaction.hpp"
#include "core/mask.hpp"
#include "store/audit/access.hpp"
#include "store/audit/commit_span.hpp"
#include "store/live/foreign_rows.hpp"
#include "store/live/live_check.hpp"
#include "store/past/past_checks.hpp"
#include "store/schema/difference.hpp"
#include "store/views/view_queries.hpp"
#include "store/read/derived_progress.hpp"

extern "C" {
#include "storage/bufmgr.h"
}

namespace cdc::store {
namespace audit {
namespace {

// As the as-of function does: the versions may differ from the source from the time of a doubt on.
void require_sure_at(const catalog::Instance& instance, TimestampTz instant) {
    Snapshot snapshot = GetActiveSnapshot();
    if (const TimestampTz unapplied = instance.is_derived() ? first_unapplied_instant(instance.id, snapshot) : DT_NOEND;
        unapplied != DT_NOEND && instant >= unapplied) {
        refuse_unapplied(instance.id, "cdc_diff compares stored versions.");
    }
    std::optional<Doubt> doubt = find_doubt(instance, snapshot, false);
    if (!doubt && instance.enabled && instant >= GetCurrentTransactionStartTimestamp()) {
        if (const std::optional<Selection> unapplied = unapplied_selection(instance, snapshot)) {
            const auto needs = [](Header) { return false; };
            const auto ignore = [](const auto&) {};
            if (const char* flaw =
                    read_pending({instance, snapshot, nullptr, needs, ignore}, *unapplied, true, ignore)) {
                doubt = doubt_from_changes(flaw);
            }
        }
    }
    if (doubt && instant >= doubt->since) {
        refuse_live_read(instance, *doubt);
    }
}

class Diff {
public:
    // 'infinity' becomes an instant within the open versions.
    Diff(const catalog::Instance& instance, TimestampTz from, TimestampTz to)
        : instance_(instance), from_(std::min(from, END_TIMESTAMP - 1)), to_(std::min(to, END_TIMESTAMP - 1)) {}

    void read(EntryVisitor visit) const {
        const auto visit_if_different = [&](const Entry& pair) {
            Entry entry = pair;
            if (entry.operation != capture::operation::update || note_differences(entry)) {
                visit(entry);
            }
        };
        UpdateJoiner joiner(instance_, visit_if_different);
        KeyComparer keys(instance_);
        const auto add = [&](const pg::Row& row) {
            const Entry entry = entry_in(row);
            joiner.add(entry, joiner.held() != nullptr && entry.after &&
                                  keys.same(joiner.held()->before.image, entry.after.image));
        };
        const std::optional<capture::Range> commits = few_commits();
        const pg::LocalSettings settings;
        if (commits) {
            pg::prefer_indexes(settings);
        }
        const capture::Range range = commits.value_or(capture::Range{});
        pg::for_each_row(statement(commits.has_value()),
                         {pg::Timestamp{from_}, pg::Timestamp{to_}, range.after, range.through},
                         {.see = pg::See::active}, add);
        joiner.finish();
    }

private:
    enum Field { start, end, first_value };

    // The commits between the instants, if they are all retained, and looking up their keys is cheaper than a scan of
    // the store. This transaction's own changes belong to no commit.
    std::optional<capture::Range> few_commits() const {
        constexpr int64 changes_per_page = 5;
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance_.id, GetActiveSnapshot());
        const CommitSpan span = commits_between(instance_, cursor, from_ + 1, to_);
        const bool is_restated = instance_.is_derived() && cursor && span.range.after < cursor->compared_lsn;
        if (!span.is_whole || is_restated ||
            (capture::own_batch(instance_.id) != nullptr && to_ >= GetCurrentStatementStartTimestamp())) {
            return std::nullopt;
        }
        int64 changes_left = 0;
        for (const Oid table : {instance_.current_table, instance_.prior_table}) {
            changes_left += changes_per_page * RelationGetNumberOfBlocks(pg::OpenRelation(table, AccessShareLock));
        }
        for (capture::CommitScan commits(instance_.id, span.range, GetActiveSnapshot());
             changes_left >= 0 && commits.next();) {
            CHECK_FOR_INTERRUPTS();
            changes_left -= commits.row().changes();
        }
        return changes_left >= 0 ? std::optional(span.range) : std::nullopt;
    }

    // $1 and $2 are the instants, and the commits lie above $3, through $4.
    Sql statement(bool by_changed_keys) const {
        const Sql versions =
            sql(R"(
            SELECT hdr__from_timestamp, hdr__to_timestamp, {columns} FROM ({history}) h
            WHERE NOT hdr__deleted AND hdr__to_timestamp > $1 AND hdr__from_timestamp <= $2
              AND (hdr__from_timestamp > $1) = (hdr__to_timestamp > $2))",
                {{"columns", column_list(instance_.all_names())},
                 {"history", instance_.is_derived() ? history_query(instance_) : live_history_query(instance_)}});
        const Sql from = by_changed_keys ? sql(R"(
            (SELECT DISTINCT {key} FROM {log} WHERE hdr__lsn > $3 AND hdr__lsn <= $4) k,
            LATERAL ({versions} AND {same_key} OFFSET 0))",
                                               {{"key", column_list(instance_.key_names())},
                                                {"log", pg::name_of(instance_.log_table)},
                                                {"versions", versions},
                                                {"same_key", pg::same_key(instance_.key(), "h", "k")}})
                                         : Sql("(") + versions + ")";
        return sql("SELECT v.* FROM {from} v ORDER BY {key}, v.hdr__from_timestamp",
                   {{"from", from}, {"key", column_list(instance_.key_names(), "v")}});
    }

    // The table as of an instant has no dropped columns.
    Entry entry_in(const pg::Row& row) const {
        const RowState state{image_in(instance_, row, first_value), row.get<int64>(end)};
        for (const catalog::StoredColumn& column : instance_.columns) {
            state.image.nulls[column.ordinal - 1] |= is_gone(instance_, column);
        }
        return row.get<int64>(start) <= from_ ? Entry{.operation = capture::operation::remove, .before = state}
                                              : Entry{.operation = capture::operation::insert, .after = state};
    }

    // Sets an update's mask, and returns whether any column differs.
    bool note_differences(Entry& update) const {
        update.mask = {pg::zeroed_bytea(mask::size_for(static_cast<int>(instance_.columns.size()))), false};
        update.is_compared = true;
        return mark_differences(instance_, update.before.image, update.after.image, pg::bytes_of(update.mask.value));
    }

    const catalog::Instance& instance_;
    TimestampTz from_;
    TimestampTz to_;
};

} // namespace
} // namespace audit

void write_diff(const catalog::Object& table, TimestampTz from_time, TimestampTz to_time, const pg::ResultSet& result) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    if (!table.options.flag("history")) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} keeps no history", table.display()),
                 {.hint = "cdc_audit_log shows its retained changes."});
    }
    if (!audit::Rights(table.id).reads_instants) {
        audit::refuse_past(table, table.options.has("transform") ? "_history" : "_live_history");
    }
    const catalog::Instance instance = catalog::get_instance(table.id);
    audit::require_sure_at(instance, to_time);
    require_history(table.id, from_time);
    for (const TimestampTz instant : {from_time, to_time}) {
        require_enabled_at(table.id, instant, [&] { return table.display(); });
    }
    const audit::Diff diff(instance, from_time, to_time);
    audit::show_entries(
        table, instance, [&](audit::EntryVisitor visit) { diff.read(visit); },
        [&](const audit::Entry& entry, const audit::EntryJson& json) {
            result.add({StringView(&entry.operation, 1), json.key, json.old_row, json.new_row, json.changed_columns});
        });
}

} // namespace cdc::store
