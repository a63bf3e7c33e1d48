#include "store/live/foreign_rows.hpp"

#include "catalog/cursor.hpp"
#include "core/mask.hpp"
#include "store/read/fold.hpp"
#include "store/schema/key_hash.hpp"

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

Datum full_mask(const catalog::Instance& instance) {
    const auto count = static_cast<int>(instance.columns.size());
    const Datum full = pg::zeroed_bytea(mask::size_for(count));
    for (int ordinal = 1; ordinal <= count; ++ordinal) {
        mask::set(pg::bytes_of(full), ordinal);
    }
    return full;
}

class LogWriter {
public:
    explicit LogWriter(const RowRequest& request)
        : request_(request), hasher_(request), full_mask_(full_mask(request.instance)) {}

    // A change is held until the next one of its key says when it ends.
    void add(const Change& change) {
        flush(change.commit.time);
        held_ = change;
    }

    void flush(TimestampTz to) {
        if (!held_) {
            return;
        }
        const Change change = *std::exchange(held_, std::nullopt);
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
    OptionalHasher hasher_;
    Datum full_mask_;
    std::optional<Change> held_;
};

} // namespace

std::optional<Selection> unapplied_selection(const catalog::Instance& instance, Snapshot snapshot) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance.id, snapshot);
    if (!cursor) {
        return std::nullopt;
    }
    const Selection selection{.snapshot = snapshot, .range = {.after = cursor->lsn}, .with_own_changes = true};
    return has_commits(instance.id, selection) ? std::optional(selection) : std::nullopt;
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

void read_log(const RowRequest& request, capture::Range range) {
    const catalog::Instance& instance = request.instance;
    const bool open_ended = range.through == last_lsn;
    // What the enabling transaction changed is part of the first load.
    range.after = std::max(range.after, instance.start_lsn);
    if (request.needs(Header::to)) {
        range.through = last_lsn;
    }
    ChangeReader reader(instance, {.snapshot = request.snapshot, .range = range, .with_own_changes = open_ended},
                        request.filter);
    LogWriter log(request);
    while (reader.next()) {
        const pg::InContext scope(reader.memory());
        if (reader.starts_key()) {
            log.flush(DT_NOEND);
        }
        for (const Change& change : reader.changes()) {
            if (!change.lacks_values) {
                log.add(change);
            }
        }
    }
    log.flush(DT_NOEND);
}

} // namespace cdc::store
