#include "store/import/known_versions.hpp"

#include "pg/error.hpp"

namespace cdc::store {
namespace {

Oid require_prior_index(const catalog::Instance& instance) {
    const pg::OpenRelation prior(instance.prior_table, AccessShareLock);
    Vector<int> positions;
    for (const pg::Column& part : instance.key()) {
        positions.push_back(pg::require_column(prior, part.name, part.type.type));
    }
    positions.push_back(pg::require_column(prior, column_name(Header::to), TIMESTAMPTZOID));
    const Oid index = pg::find_index(prior, {positions.data(), positions.size()});
    if (index == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} has lost the index on its key", pg::display_name(instance.prior_table)),
                 {.hint = text("Create a unique index on ({}, hdr__to_timestamp).", join(instance.key_names()))});
    }
    return index;
}

} // namespace

KnownVersions::KnownVersions(const catalog::Instance& instance, Snapshot snapshot)
    : instance_(instance), key_(instance.key_indexes()), current_(instance, snapshot),
      prior_(instance.prior_table, require_prior_index(instance), snapshot),
      layout_(instance, pg::OpenRelation(instance.prior_table, NoLock), prior_headers()), bounds_(key_.size()),
      stored_(capture::Image::allocate(instance.columns.size())),
      whole_(capture::Image::allocate(instance.columns.size())) {
    for (const SharedColumn& column : shared_columns(instance)) {
        runs_.emplace_back(column.index, pg::make<Runs>(instance, column, snapshot));
    }
}

KnownVersions::~KnownVersions() {
    for (const auto& [index, runs] : runs_) {
        std::destroy_at(runs);
    }
}

bool KnownVersions::seek(const capture::Image& key) {
    closed_.reset();
    open_ = current_.find(key);
    if (open_ && open_->from() != DatumGetTimestampTz((*open_)[Header::inserted].value)) {
        for (int part = 0; const int i : key_) {
            bounds_[part] = {part, BTEqualStrategyNumber, key.values[i]};
            ++part;
        }
        prior_.seek({bounds_.data(), bounds_.size()});
        if (prior_.next()) {
            closed_ = layout_.read(prior_.slot(), stored_);
        }
    }
    return open_.has_value();
}

capture::Image KnownVersions::first_values() {
    if (!closed_) {
        return open_->image;
    }
    std::copy_n(stored_.values, instance_.columns.size(), whole_.values);
    std::copy_n(stored_.nulls, instance_.columns.size(), whole_.nulls);
    const TimestampTz end = DatumGetTimestampTz((*closed_)[Header::to].value);
    for (const auto& [i, runs] : runs_) {
        if (const std::optional<Run> run = stored_.nulls[i] ? runs->find(stored_, end) : std::nullopt;
            run && run->last >= end) {
            whole_.values[i] = run->is_open ? open_->image.values[i] : run->value.value;
            whole_.nulls[i] = run->is_open ? open_->image.nulls[i] : run->value.isnull;
        }
    }
    return whole_;
}

} // namespace cdc::store
