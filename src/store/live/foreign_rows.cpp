#include "store/live/foreign_rows.hpp"

#include "capture/transaction.hpp"
#include "catalog/cursor.hpp"
#include "store/live/change_ends.hpp"
#include "store/live/standing.hpp"
#include "store/read/fold.hpp"
#include "store/schema/key_hash.hpp"
#include "store/views/feed_queries.hpp"

namespace cdc::store {
namespace {

// Hashes a row's key if the query asks for the hash.
class OptionalHasher {
public:
    explicit OptionalHasher(const RowRequest& request) {
        if (request.needs(Header::key_hash)) {
            hasher_.emplace(request.instance);
        }
    }

    void set_hash(Version& version, const capture::Image& image) {
        if (hasher_) {
            version.set(Header::key_hash, hasher_->hash(image));
        }
    }

private:
    std::optional<KeyHasher> hasher_;
};

class LogWriter {
public:
    LogWriter(const RowRequest& request, Lsn through, ChangeEnds* ends)
        : request_(request), through_(through), ends_(ends), hasher_(request), full_mask_(full_mask(request.instance)) {
    }

    // A change is held until the next one of its key says when it ends.
    void add(const Change& change) {
        flush(&change.commit);
        if (change.commit.lsn <= through_) {
            held_ = change;
        }
    }

    void flush(const Commit* next) {
        if (!held_) {
            return;
        }
        const Change change = *std::exchange(held_, std::nullopt);
        const TimestampTz to = ends_ != nullptr ? ends_->end_of(change, next) : next != nullptr ? next->time : DT_NOEND;
        Version row;
        row.set(Header::operation, CharGetDatum(change.operation));
        row.set(Header::lsn, {Int64GetDatum(change.commit.lsn), change.commit.lsn == last_lsn});
        row.set(Header::sequence, Int64GetDatum(change.sequence));
        row.set(Header::from, TimestampTzGetDatum(change.commit.time));
        row.set(Header::to, TimestampTzGetDatum(to));
        row.set(Header::mask, change.mask.isnull ? full_mask_ : change.mask.value);
        row.set(Header::user, change.commit.login);
        row.set(Header::actor, change.commit.actor);
        hasher_.set_hash(row, change.image());
        if (change.before) {
            emit(row, change.before, change.after ? feed_operation::before_update : feed_operation::deleted);
        }
        if (change.after) {
            emit(row, change.after, change.before ? feed_operation::after_update : feed_operation::inserted);
        }
    }

private:
    void emit(Version& row, const capture::Image& image, int32 kind) const {
        row.image = image;
        row.set(Header::feed_operation, Int32GetDatum(kind));
        request_.emit(row);
    }

    const RowRequest& request_;
    Lsn through_;
    ChangeEnds* ends_;
    OptionalHasher hasher_;
    Datum full_mask_;
    std::optional<Change> held_;
};

} // namespace

std::optional<Selection> unapplied_selection(const catalog::Instance& instance, Snapshot snapshot) {
    const std::optional<catalog::Cursor> cursor = seen_cursor(instance.id, snapshot);
    if (!cursor || (capture::own_batch(instance.id) == nullptr && !sees_unapplied_commits(instance.id, snapshot))) {
        return std::nullopt;
    }
    return Selection{.snapshot = snapshot, .range = {.after = cursor->lsn}, .with_own_changes = true};
}

const char* read_pending(const RowRequest& request, const Selection& selection, bool open_only,
                         FunctionRef<void(const ItemPointerData&)> replace) {
    const Datum applied = pg::Value("CURRENT").datum;
    const Datum unapplied = pg::Value("CHANGES").datum;
    OptionalHasher hasher(request);
    const auto emit = [&](Version& version, TimestampTz to) {
        hasher.set_hash(version, version.image);
        version.set(Header::to, TimestampTzGetDatum(to));
        version.set(Header::store, version.is_applied() ? applied : unapplied);
        request.emit(version);
    };
    const auto close = [&](Version& version, TimestampTz to) {
        if (!open_only) {
            emit(version, to);
        }
    };
    const auto leave_open = [&](Version& version, TupleTableSlot* stored) {
        emit(version, DT_NOEND);
        if (stored != nullptr) {
            replace(stored->tts_tid);
        }
    };
    ChangeReader reader(request.instance, selection, request.filter);
    Lsn drift = no_lsn;
    if (reader.rows() > 0) {
        drift = fold_changes(request.instance, reader, request.snapshot, {close, leave_open});
    }
    if (drift == no_lsn && reader.missing_rows() == 0) {
        return nullptr;
    }
    // A comparison has mended what came before it.
    const Lsn compared = catalog::require_cursor(request.instance.id, request.snapshot).compared_lsn;
    if (reader.missing_rows() > 0 && compared <= selection.range.after) {
        return "rows were removed from its change table";
    }
    return drift > compared ? has_drifted : nullptr;
}

void read_log(const RowRequest& request, Selection selection) {
    const catalog::Instance& instance = request.instance;
    const Lsn through = selection.range.through;
    selection.with_own_changes = through == last_lsn;
    // What the enabling transaction changed is part of the first load.
    selection.range.after = std::max(selection.range.after, instance.start_lsn);
    // A change ends at its key's next one, which may lie beyond the selection, or be this transaction's own.
    std::optional<ChangeEnds> ends;
    if (request.needs(Header::to) && selection.search != nullptr) {
        selection.range.through = last_lsn;
        selection.commits = nullptr;
    } else if (request.needs(Header::to) && (through != last_lsn || selection.commits != nullptr)) {
        if (ends.emplace(instance, selection, request.filter).is_empty()) {
            return;
        }
        selection = ends->selection();
    }
    selection.with_own_changes |= request.needs(Header::to);
    const auto is_wanted = [&](const capture::Image& key) {
        return ends->may_want(key) && (request.filter == nullptr || (*request.filter)(key));
    };
    const KeyFilter keys_with_ends = is_wanted;
    ChangeReader reader(instance, selection, ends ? &keys_with_ends : request.filter);
    LogWriter log(request, through, ends ? &*ends : nullptr);
    while (reader.next()) {
        const pg::InContext scope(reader.memory());
        if (reader.starts_key()) {
            log.flush(nullptr);
        }
        for (const Change& change : reader.changes()) {
            if (!change.lacks_values) {
                log.add(change);
            }
        }
    }
    log.flush(nullptr);
}

} // namespace cdc::store
