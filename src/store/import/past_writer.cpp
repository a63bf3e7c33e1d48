#include "store/import/past_writer.hpp"

#include "catalog/progress.hpp"
#include "core/mask.hpp"
#include "pg/error.hpp"
#include "pg/instants.hpp"
#include "store/import/known_versions.hpp"
#include "store/schema/difference.hpp"
#include "store/schema/key.hpp"
#include "store/schema/prior_key.hpp"
#include "store/write/prior_writer.hpp"

namespace cdc::store {
namespace {

namespace operation = capture::operation;

// Takes the rows in order, and holds one version at a time.
class PastWriter {
public:
    PastWriter(const PastTarget& target, int64 rows)
        : target_(target), instance_(target.instance), keys_(instance_), current_(instance_.current_table),
          layout_(instance_, current_.relation(), current_headers()), prior_(instance_, rows),
          mask_(pg::zeroed_bytea(mask::size_for(static_cast<int>(instance_.columns.size())))) {
        if (target.first_load != DT_NOEND) {
            known_.emplace(instance_, GetActiveSnapshot());
        }
    }

    void add(const PastRow& row) {
        if (!last_ || !keys_.same(last_->image, row.image)) {
            finish_key();
            start_key(row);
        }
        if (row.from >= limit_) {
            refuse_known_time(row);
            return;
        }
        if (is_present() && row.from < end_) {
            refuse_overlap(row);
        }
        if (row.from == row.to) {
            add_delete(row);
            return;
        }
        if (is_present() && row.from > end_) {
            add_delete({.image = {}, .from = end_});
        }
        if (!is_present()) {
            supersede(operation::insert, row);
        } else if (differs(row.image)) {
            supersede(operation::update, row);
        } else {
            last_->image = row.image;
            keep(*last_);
        }
        end_ = row.to;
    }

    PastWritten finish() {
        finish_key();
        prior_.finish();
        current_.finish();
        return written_;
    }

    BlockNumber pages_before() const { return prior_.pages_before(); }

private:
    bool is_present() const { return last_ && !last_->is_delete(); }

    void start_key(const PastRow& row) {
        per_key_.reset();
        const pg::InContext scope(per_key_);
        is_known_ = known_ && known_->seek(row.image);
        limit_ = is_known_ ? std::min(target_.first_load, known_->first().from()) : target_.first_load;
    }

    void refuse_known_time(const PastRow& row) const {
        if (!row.is_optional) {
            pg::fail(ERRCODE_EXCLUSION_VIOLATION,
                     text("cannot import {}: key {} has an imported history already", target_.origin,
                          describe_key(instance_, row.image)),
                     {.detail = text("That history starts at {}, and a version of this one at {}.",
                                     pg::instant_text(limit_), pg::instant_text(row.from)),
                      .hint = "A further import can only add earlier versions, or other keys."});
        }
    }

    [[noreturn]] void refuse_overlap(const PastRow& row) const {
        pg::fail(
            ERRCODE_EXCLUSION_VIOLATION,
            text("cannot import {}: versions of key {} overlap", target_.origin, describe_key(instance_, row.image)),
            {.detail = text("A version starts at {}, while another has yet to end.", pg::instant_text(row.from)),
             .hint = "Mend the periods, or import a view that does."});
    }

    // Whether an image differs from the last version in a column that makes versions. Leaves the columns in mask_.
    bool differs(const capture::Image& image) const {
        const std::span<std::uint8_t> bits = pg::bytes_of(mask_);
        const auto counts = [&](const catalog::StoredColumn& column) {
            return !column.ignored && mask::test(bits, column.ordinal);
        };
        return mark_differences(instance_, last_->image, image, bits) && std::ranges::any_of(instance_.columns, counts);
    }

    // The version must outlast the row that it came from.
    void keep(const Version& version) {
        turn_ = 1 - turn_;
        kept_[turn_].reset();
        const pg::InContext scope(kept_[turn_]);
        last_ = version.copy(instance_);
    }

    void close_last(TimestampTz to) {
        last_->set(Header::to, TimestampTzGetDatum(to));
        last_->set(Header::was_current_to, now_);
        prior_.add_unsorted(*last_);
    }

    void supersede(char kind, const PastRow& row) {
        const bool is_load = row.operation == operation::load && !last_;
        const bool is_found = row.operation != operation::fired(row.operation);
        Version version;
        version.image = row.image;
        version.set(Header::operation, CharGetDatum(is_load    ? operation::load
                                                    : is_found ? operation::found(kind)
                                                               : kind));
        version.set(Header::lsn, Int64GetDatum(target_.lsn));
        version.set(Header::from, TimestampTzGetDatum(row.from));
        version.set(Header::inserted, last_ ? (*last_)[Header::inserted] : version[Header::from]);
        version.set(Header::was_current_from, now_);
        version.set(Header::mask, {mask_, kind != operation::update});
        version.set(Header::user, row.user);
        version.set(Header::actor, row.actor);
        if (last_) {
            close_last(row.from);
        }
        keep(version);
        ++written_.versions;
        written_.began = std::min(written_.began, row.from);
    }

    // A delete has the key's last values.
    void add_delete(PastRow row) {
        if (is_present() && row.from == end_) {
            row.image = last_->image;
            supersede(operation::remove, row);
        }
    }

    void finish_key() {
        if (!last_) {
            return;
        }
        end_ = std::min(end_, limit_);
        const bool adjoins = is_present() && is_known_ && known_->first().from() == end_;
        if (!adjoins && end_ != DT_NOEND) {
            const char kind = end_ == limit_ ? operation::found(operation::remove) : operation::remove;
            add_delete({.image = {}, .from = end_, .operation = kind});
        }
        if (is_known_) {
            join_known_versions(adjoins);
        } else {
            written_.live_keys += is_present() ? 1 : 0;
            current_.insert(layout_.write(current_.row(), *last_));
        }
        last_.reset();
    }

    // The key's first known version, as it is once the last imported one precedes it.
    Version joined_version(bool adjoins) {
        Version first = known_->first();
        first.set(Header::inserted, (*last_)[Header::inserted]);
        if (adjoins && !differs(known_->first_values())) {
            for (const Header header : {Header::operation, Header::from, Header::mask, Header::user, Header::actor}) {
                first.set(header, (*last_)[header]);
            }
            return first;
        }
        close_last(first.from());
        if (first.operation() == operation::load) {
            first.set(Header::operation,
                      CharGetDatum(operation::found(adjoins ? operation::update : operation::insert)));
            first.set(Header::user, {0, true});
            first.set(Header::actor, {0, true});
        } else if (adjoins) {
            first.set(Header::operation, CharGetDatum(operation::update));
        }
        if (adjoins) {
            first.set(Header::mask, mask_);
        }
        return first;
    }

    // Only the open version shows when the key first appeared, so those between the first and the open one stay.
    void join_known_versions(bool adjoins) {
        const Version first = joined_version(adjoins);
        Version open = known_->first_row() == nullptr ? first : known_->open();
        if (known_->first_row() != nullptr) {
            prior_.replace(known_->first_row(), first);
            open.set(Header::inserted, first[Header::inserted]);
        }
        current_.update(known_->open_row(), layout_.write(current_.row(), open));
    }

    const PastTarget& target_;
    const catalog::Instance& instance_;
    Datum now_ = TimestampTzGetDatum(GetCurrentTimestamp());
    KeyComparer keys_;
    pg::TableWriter current_;
    VersionLayout layout_;
    PriorWriter prior_;
    Datum mask_;
    std::optional<KnownVersions> known_;
    PastWritten written_;

    // Of the key at hand.
    pg::Scratch per_key_;
    bool is_known_ = false;
    TimestampTz limit_ = DT_NOEND; // where its rows are cut
    std::optional<Version> last_;  // not written yet
    TimestampTz end_ = DT_NOBEGIN; // of its last row
    std::array<pg::Scratch, 2> kept_;
    std::size_t turn_ = 0;
};

} // namespace

PastWritten write_past(const PastTarget& target, PastRows& rows) {
    catalog::Progress progress(target.instance.id, static_cast<double>(rows.size()));
    std::optional<PastWriter> writer(std::in_place, target, rows.size());
    rows.for_each([&](const PastRow& row) {
        progress.step();
        writer->add(row);
    });
    const PastWritten written = writer->finish();
    const BlockNumber first_new = writer->pages_before();
    writer.reset();
    if (!lacks_prior_key(target.instance.prior_table)) {
        index_ends(target.instance, first_new);
    }
    return written;
}

} // namespace cdc::store
