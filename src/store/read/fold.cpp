#include "store/read/fold.hpp"

#include "core/mask.hpp"
#include "store/schema/current_rows.hpp"
#include "store/read/change_order.hpp"
#include "store/schema/method.hpp"

namespace cdc::store {
namespace {

namespace operation = capture::operation;
using Changes = std::span<const Change>;

struct Difference {
    Datum mask = 0;
    bool any = false;
    bool counts = false; // in a column that isn't ignored
};

// A dropped column is NULL in later rows, which is no change; what happened to it before the drop is in the masks.
bool changed_before_drop(const catalog::StoredColumn& column, Changes changes) {
    return std::any_of(changes.begin(), changes.end(),
                       [&](const Change& change) { return change.updates(column.ordinal); });
}

// Columns that are equal take the old version's datum, which spares the current table a copy of a large value.
Difference compare(const catalog::Instance& instance, const Version& old, Changes changes) {
    const capture::Image& after = changes.back().after;
    Difference difference{.mask = pg::zeroed_bytea(mask::size_for(static_cast<int>(instance.columns.size())))};
    const std::span<std::uint8_t> bits = pg::bytes_of(difference.mask);
    for (const catalog::StoredColumn& column : instance.columns) {
        const int i = column.ordinal - 1;
        if (capture::same_value(column, old.image, after)) {
            if (column.length == -1 && !after.nulls[i] && VARATT_IS_EXTERNAL(DatumGetPointer(old.image.values[i]))) {
                after.values[i] = datumCopy(old.image.values[i], false, -1);
            }
        } else if (!column.dropped || changed_before_drop(column, changes)) {
            mask::set(bits, column.ordinal);
            difference.any = true;
            difference.counts |= !column.ignored;
        }
    }
    return difference;
}

class Fold {
public:
    Fold(const catalog::Instance& instance, Snapshot snapshot, const VersionVisitor& visitor)
        : instance_(instance), visitor_(visitor), stored_(instance, snapshot) {}

    void start_key(const capture::Image& image) {
        open_ = stored_.find(image);
        is_stored_ = open_.has_value();
        changed_ = false;
    }

    // One transaction's net effect on the key.
    void play(Changes changes) {
        Assert(!changes.empty());
        const Change& last = changes.back();
        is_net_ = changes.size() > 1;
        const bool present = open_ && !open_->is_delete();
        if (is_checked_ && (last.lacks_values ||
                            !same_row(instance_, changes.front().before, present ? open_->image : capture::Image()))) {
            last_drift_ = std::max(last_drift_, last.commit.lsn);
        }
        if (last.lacks_values) {
            keep();
        } else if (!last.after) {
            present ? supersede(operation::remove, last, {}) : keep();
        } else if (!present) {
            supersede(operation::insert, last, {});
        } else if (const Difference difference = compare(instance_, *open_, changes); difference.counts) {
            supersede(operation::update, last, difference);
        } else {
            if (difference.any) {
                announce({open_->image, last.after, last.commit.time, false, false});
                open_->image = last.after;
                changed_ = true;
            }
            keep();
        }
    }

    Lsn last_drift() const { return last_drift_; }

    void finish_key() {
        if (std::exchange(changed_, false)) {
            visitor_.leave_open(*open_, is_stored_ ? stored_.slot() : nullptr);
        }
    }

private:
    void announce(Step step) const {
        if (visitor_.follow) {
            step.is_net = is_net_;
            (*visitor_.follow)(step);
        }
    }

    void supersede(char kind, const Change& change, const Difference& difference) {
        const TimestampTz from = open_ ? std::max(change.commit.time, open_->from() + 1) : change.commit.time;
        Version version;
        version.image = change.image();
        const bool found = change.operation != operation::fired(change.operation);
        version.set(Header::operation, CharGetDatum(found ? operation::found(kind) : kind));
        version.set(Header::lsn, {Int64GetDatum(change.commit.lsn), change.commit.lsn == last_lsn});
        version.set(Header::from, TimestampTzGetDatum(from));
        version.set(Header::inserted, open_ ? (*open_)[Header::inserted] : version[Header::from]);
        version.set(Header::mask, {difference.mask, !difference.any});
        version.set(Header::user, change.commit.login);
        version.set(Header::actor, change.commit.actor);
        announce(
            {open_ ? open_->image : capture::Image(), version.image, from, open_.has_value(), version.is_delete()});
        if (open_) {
            Assert(open_->from() < from);
            visitor_.close(*open_, from);
        }
        open_ = version;
        changed_ = true;
    }

    // The open version must outlast the reader's memory of the transaction that made it.
    void keep() {
        if (changed_) {
            turn_ = 1 - turn_;
            kept_[turn_].reset();
            const pg::InContext scope(kept_[turn_]);
            open_ = open_->copy(instance_);
        }
    }

    const catalog::Instance& instance_;
    const VersionVisitor& visitor_;
    CurrentRows stored_;
    // Under a deferrable key a change may replace another row than the stored one, and a remote table's changes have
    // values in columns that were added after its rows were pulled.
    bool is_checked_ = method_of(instance_).sees_writes() && !instance_.deferrable_key;
    Lsn last_drift_ = no_lsn;
    std::optional<Version> open_;
    bool is_stored_ = false;
    bool changed_ = false;
    bool is_net_ = false;
    std::array<pg::Scratch, 2> kept_;
    std::size_t turn_ = 0;
};

} // namespace

Lsn fold_changes(const catalog::Instance& instance, ChangeReader& reader, Snapshot snapshot,
                 const VersionVisitor& visitor) {
    Fold fold(instance, snapshot, visitor);
    while (reader.next()) {
        const pg::InContext scope(reader.memory());
        if (reader.starts_key()) {
            fold.finish_key();
            fold.start_key(reader.changes().front().image());
        }
        fold.play(reader.changes());
    }
    fold.finish_key();
    return fold.last_drift();
}

} // namespace cdc::store
