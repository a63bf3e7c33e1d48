#include "store/load/load_piece.hpp"

#include "capture/clock.hpp"
#include "capture/horizon.hpp"
#include "catalog/object.hpp"
#include "store/load/first_versions.hpp"
#include "store/load/sweep.hpp"
#include "store/read/change_reader.hpp"
#include "store/schema/current_rows.hpp"
#include "store/schema/key_order.hpp"
#include "store/schema/source.hpp"

namespace cdc::store {
namespace {

constexpr int64 changes_per_piece = 30000;
constexpr int64 rows_between_clock_reads = 16;

class LoadPiece {
public:
    explicit LoadPiece(const catalog::Instance& instance)
        : instance_(instance), order_(instance), keys_(instance), sweep_(instance, Sweep::load) {
        sweep_.noted = std::max(sweep_.noted, instance.start_lsn);
        if (sweep_.is_new) {
            sweep_.rows_expected = pg::estimated_rows(instance.source);
        }
    }

    std::optional<int64> run() {
        const Lsn settled = capture::find_frontier(instance_.id, sweep_.noted, capture::clock::settle()).highest;
        const pg::LatestSnapshot snapshot;
        if (!note_changes(snapshot, settled) || !read_source()) {
            sweep_.save();
            return std::nullopt;
        }
        Sweep::remove(instance_.id, Sweep::load);
        finish_load(instance_, instance_.start_lsn, instance_.start_lsn);
        return sweep_.rows_done;
    }

private:
    // The commit at which one piece has enough changes to note; nothing if they all fit.
    std::optional<Lsn> end_of_share(Snapshot snapshot, Lsn settled) const {
        int64 changes = 0;
        for (capture::CommitScan commits(instance_.id, {sweep_.noted, settled - 1}, snapshot); commits.next();) {
            if (changes += commits.row().changes(); changes >= changes_per_piece) {
                return commits.row().lsn();
            }
        }
        return std::nullopt;
    }

    // Returns whether it has noted all that the snapshot sees. Commits above `settled` may become visible in any
    // order, so the next piece reads those again. A key's own changes become visible in order.
    bool note_changes(Snapshot snapshot, Lsn settled) {
        const std::optional<Lsn> end = end_of_share(snapshot, settled);
        const Selection selection{
            .snapshot = snapshot, .range = {sweep_.noted, end.value_or(last_lsn)}, .with_own_changes = !end};
        sweep_.noted = end.value_or(settled);
        if (!has_commits(instance_.id, selection)) {
            return !end;
        }
        const capture::Image last_key = order_.image_of(sweep_.last_key);
        const auto test = [&](const capture::Image& key) {
            return sweep_.last_key.empty() || keys_.compare(key, last_key) > 0;
        };
        const KeyFilter is_ahead = test;
        ChangeReader reader(instance_, selection, &is_ahead);
        CurrentRows stored(instance_, snapshot);
        FirstVersions versions(instance_, instance_.start_lsn, instance_.start_lsn);
        while (reader.next()) {
            const pg::InContext scope(reader.memory());
            const Change& first = reader.changes().front();
            if (!reader.starts_key() || stored.find(first.image())) {
                continue;
            }
            first.before ? versions.add(first.before) : versions.add(first.after, capture::operation::remove);
            sweep_.rows_done += first.before ? 1 : 0;
        }
        versions.finish();
        CommandCounterIncrement();
        return !end;
    }

    Sql next_rows(const Sql& query, const Strings& through) const {
        const Sql range = order_.above(sweep_.last_key) + " AND " + order_.up_to(through);
        return sql(
            "{rows} ORDER BY {key} LIMIT {count}",
            {{"rows", rows_where(instance_, query, range)}, {"key", order_.parts()}, {"count", sweep_.piece_rows}});
    }

    // The next keys that the current table has already, in order.
    Vector<capture::Image> stored_keys() const {
        const Vector<int> indexes = instance_.key_indexes();
        Vector<capture::Image> keys;
        for (const pg::Row& row :
             pg::query(next_rows(keys_of(instance_, instance_.current_table), {}), {}, {.see = pg::See::latest})) {
            const capture::Image& key = keys.emplace_back(capture::Image::allocate(instance_.columns.size()));
            for (int part = 0; const int index : indexes) {
                key.values[index] = row.datum(part++);
                key.nulls[index] = false;
            }
        }
        return keys;
    }

    // Returns whether it has reached the end of the source. The rows that come after its time is up are left to the
    // next piece, which costs little: their large values are not read.
    bool read_source() {
        const Vector<capture::Image> stored = stored_keys();
        Strings through = std::ssize(stored) == sweep_.piece_rows ? order_.key_of(stored.back()) : Strings();
        auto next_stored = stored.begin();
        int64 rows = 0;
        bool is_full = false;
        MemoryContext piece_memory = CurrentMemoryContext;
        FirstVersions versions(instance_, instance_.start_lsn, instance_.start_lsn);
        const auto take = [&](const pg::Row& row) {
            if (is_full) {
                return;
            }
            if (rows++ == 0) {
                sweep_.begin_rows();
            }
            const capture::Image& image = versions.image_of(row);
            while (next_stored != stored.end() && keys_.compare(*next_stored, image) < 0) {
                ++next_stored;
            }
            if (next_stored == stored.end() || !keys_.same(*next_stored, image)) {
                versions.add(image);
                ++sweep_.rows_done;
            }
            if (rows == sweep_.piece_rows || (rows % rows_between_clock_reads == 0 && sweep_.is_time_up())) {
                const pg::InContext scope(piece_memory);
                through = order_.key_of(image);
                is_full = true;
            }
        };
        pg::for_each_row(next_rows(source_query(instance_), through), {},
                         {.see = pg::See::active, .as_table_owner = true}, take);
        versions.finish();
        if (!stored.empty()) {
            remove_stand_ins(through);
        }
        if (is_full) {
            sweep_.pace_by(rows);
        }
        sweep_.last_key = through;
        return through.empty();
    }

    void remove_stand_ins(const Strings& through) const {
        const Sql deleted =
            sql("SELECT ctid AS hdr__place, {key} FROM {current} WHERE hdr__operation = 'D'",
                {{"key", column_list(instance_.key_names())}, {"current", pg::name_of(instance_.current_table)}});
        const Sql range = order_.above(sweep_.last_key) + " AND " + order_.up_to(through);
        pg::execute(
            sql("DELETE FROM {current} WHERE ctid = ANY (ARRAY(SELECT hdr__place FROM ({rows}) r))",
                {{"current", pg::name_of(instance_.current_table)}, {"rows", rows_where(instance_, deleted, range)}}),
            {}, {.see = pg::See::latest});
    }

    const catalog::Instance& instance_;
    KeyOrder order_;
    KeyComparer keys_;
    Sweep sweep_;
};

} // namespace

std::optional<int64> load_piece(const catalog::Instance& instance) {
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    // Locked before the snapshot is taken: TRUNCATE and rewrites hide rows from older snapshots.
    pg::lock_leaves(instance.source, AccessShareLock);
    catalog::hold_tables(instance.id);
    index_first_versions(instance);
    plan_for_pieces(owner.settings());
    return LoadPiece(instance).run();
}

} // namespace cdc::store
