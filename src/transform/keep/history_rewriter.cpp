#include "transform/keep/history_rewriter.hpp"

#include "transform/keep/result_table.hpp"

namespace cdc::transform {
namespace {

namespace operation = capture::operation;
using store::Header;
using store::Version;

TimestampTz end_of(const Version& version) {
    return DatumGetTimestampTz(version[Header::to].value);
}

Oid index_by_key_and_end(const catalog::Instance& store, Relation prior) {
    Vector<int> positions = positions_in(prior, store.key());
    positions.push_back(pg::require_column(prior, store::column_name(Header::to), TIMESTAMPTZOID));
    return pg::find_index(prior, {positions.data(), positions.size()});
}

} // namespace

HistoryRewriter::HistoryRewriter(const catalog::Instance& store, const ResultShape& shape, TimestampTz first,
                                 Lsn through, int64 expected_versions)
    : store_(store), shape_(shape), columns_(store, shape), first_(first), through_(through),
      was_empty_(is_empty(store.current_table) && is_empty(store.prior_table)), current_(store.current_table),
      current_layout_(store, current_.relation(), store::current_headers()), current_rows_(store, GetActiveSnapshot()),
      prior_(store, expected_versions), prior_table_(store.prior_table, RowExclusiveLock),
      prior_layout_(store, prior_table_, store::prior_headers()),
      prior_rows_(store.prior_table, index_by_key_and_end(store, prior_table_), GetActiveSnapshot()),
      closed_image_(capture::Image::allocate(store.columns.size())) {}

void HistoryRewriter::next_closed() {
    stored_closed_.reset();
    if (prior_rows_.next()) {
        stored_closed_ = prior_layout_.read(prior_rows_.slot(), closed_image_);
    }
}

KeyRow HistoryRewriter::begin_key(Cells key) {
    key_ = key;
    written_before_key_ = written_;
    open_.reset();
    if (was_empty_) {
        return std::nullopt;
    }
    const capture::Image image = columns_.image_of_key(key);
    stored_open_ = current_rows_.find(image);
    Vector<pg::Bound> bounds;
    for (const int i : store_.key_indexes()) {
        bounds.push_back({static_cast<int>(bounds.size()), BTEqualStrategyNumber, image.values[i], image.nulls[i]});
    }
    bounds.push_back({static_cast<int>(bounds.size()), BTGreaterEqualStrategyNumber, TimestampTzGetDatum(first_)});
    prior_rows_.seek({bounds.data(), bounds.size()});
    next_closed();
    if (const std::optional<Version>& earliest = stored_closed_ ? stored_closed_ : stored_open_;
        earliest && earliest->from() < first_) {
        open_ = earliest->copy(store_);
    }
    return open_ && !open_->is_delete() ? KeyRow(columns_.row_of(open_->image)) : std::nullopt;
}

// Where the stored version is not kept, its author is, since the commit that made it is the same.
bool HistoryRewriter::is_stored_as(const Version& stored) {
    if (stored.from() != open_->from()) {
        return false;
    }
    open_->set(Header::user, stored[Header::user]);
    open_->set(Header::actor, stored[Header::actor]);
    return stored.is_delete() == open_->is_delete() &&
           stored[Header::inserted].value == (*open_)[Header::inserted].value &&
           columns_.is_same_mask(stored[Header::mask], (*open_)[Header::mask]) &&
           shape_.same(columns_.row_of(stored.image), columns_.row_of(open_->image));
}

void HistoryRewriter::drop_closed_before(TimestampTz end) {
    for (; stored_closed_ && end_of(*stored_closed_) < end; next_closed()) {
        CHECK_FOR_INTERRUPTS();
        prior_.remove(prior_rows_.slot());
        ++written_;
    }
}

void HistoryRewriter::close(TimestampTz end) {
    drop_closed_before(end);
    const bool is_paired = stored_closed_ && end_of(*stored_closed_) == end;
    if (!is_paired || !is_stored_as(*stored_closed_)) {
        open_->set(Header::to, TimestampTzGetDatum(end));
        open_->set(Header::was_current_to, now_);
        is_paired ? prior_.replace(prior_rows_.slot(), *open_) : prior_.add(*open_, false, {});
        ++written_;
    }
    if (is_paired) {
        next_closed();
    }
}

void HistoryRewriter::change(TimestampTz time, const KeyRow& before, const KeyRow& after) {
    const char kind = !after                     ? operation::remove
                      : before                   ? operation::update
                      : !open_ && time == first_ ? operation::load
                                                 : operation::insert;
    Version version;
    version.image = columns_.image_of(after ? after : before);
    version.set(Header::operation, CharGetDatum(kind));
    version.set(Header::lsn, Int64GetDatum(std::min(std::max(time, no_lsn + 1), through_)));
    version.set(Header::from, TimestampTzGetDatum(time));
    version.set(Header::inserted, open_ ? (*open_)[Header::inserted] : version[Header::from]);
    version.set(Header::was_current_from, now_);
    if (kind != operation::load) {
        const capture::Author author = authors_.of(time); // a commit of this server has its time as its LSN
        for (const auto& [header, value] :
             {std::pair{Header::user, pg::Value(author.login)}, {Header::actor, pg::Value(author.actor)}}) {
            version.set(header, {value.datum, value.is_null});
        }
    }
    if (before && after) {
        version.set(Header::mask, columns_.difference(*before, *after));
    }
    if (open_) {
        close(time);
    }
    turn_ = 1 - turn_;
    open_memory_[turn_].reset();
    const pg::InContext scope(open_memory_[turn_]);
    open_ = version.copy(store_);
}

std::optional<RewrittenKey> HistoryRewriter::end_key(const KeyRow& last) {
    drop_closed_before(DT_NOEND);
    const KeyRow before = stored_open_ && !stored_open_->is_delete()
                              ? KeyRow(shape_.copy_of(columns_.row_of(stored_open_->image)))
                              : std::nullopt;
    if (open_ && !stored_open_) {
        current_.insert(current_layout_.write(current_.row(), *open_));
        ++written_;
    } else if (open_ && !is_stored_as(*stored_open_)) {
        current_.update(current_rows_.slot(), current_layout_.write(current_.row(), *open_));
        ++written_;
    } else if (!open_ && stored_open_) {
        current_.remove(current_rows_.slot());
        ++written_;
    }
    return written_ == written_before_key_ ? std::nullopt
                                           : std::optional(RewrittenKey{key_, before, last, open_.has_value()});
}

int64 HistoryRewriter::finish() {
    const BlockNumber first_new = prior_.pages_before();
    prior_.finish();
    current_.finish();
    store::index_ends(store_, first_new);
    return written_;
}

} // namespace cdc::transform
