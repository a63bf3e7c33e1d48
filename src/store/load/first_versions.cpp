#include "store/load/first_versions.hpp"

#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "store/read/page_hints.hpp"
#include "store/schema/method.hpp"
#include "store/schema/partition_scope.hpp"
#include "store/schema/tables.hpp"
#include "store/schema/key.hpp"

namespace cdc::store {
namespace {

// The first versions are the enabling transaction's, whoever loads them.
void set_author(Version& version, ObjectId instance, Lsn lsn) {
    capture::Author author = capture::current_author();
    if (capture::CommitScan commits(instance, {lsn - 1, lsn}, GetActiveSnapshot()); commits.next()) {
        author = commits.row().author();
    }
    for (const auto& [header, value] :
         {std::pair{Header::user, pg::Value(author.login)}, {Header::actor, pg::Value(author.actor)}}) {
        version.set(header, {value.datum, value.is_null});
    }
}

} // namespace

FirstVersions::FirstVersions(const catalog::Instance& instance, Lsn lsn, TimestampTz time,
                             pg::TableWriter::Inserts inserts)
    : instance_(instance), current_(instance.current_table, inserts),
      layout_(instance, current_.relation(), current_headers()),
      row_(capture::Image::allocate(instance.columns.size())) {
    version_.set(Header::lsn, Int64GetDatum(lsn));
    version_.set(Header::from, TimestampTzGetDatum(time));
    version_.set(Header::inserted, TimestampTzGetDatum(time));
    version_.set(Header::was_current_from, TimestampTzGetDatum(std::max(time, GetCurrentTimestamp())));
    set_author(version_, instance.id, lsn);
}

const capture::Image& FirstVersions::image_of(const pg::Row& row) {
    for (int i = 0; i < static_cast<int>(instance_.columns.size()); ++i) {
        row_.values[i] = row.datum(i);
        row_.nulls[i] = row.is_null(i);
    }
    return row_;
}

void FirstVersions::add(const capture::Image& image, char operation) {
    require_whole_key(instance_, image);
    version_.image = image;
    version_.set(Header::operation, CharGetDatum(operation));
    current_.insert(layout_.write(current_.row(), version_));
}

void index_first_versions(const catalog::Instance& instance) {
    ErrorData* error = pg::attempt([&] { index_current_table(instance); });
    if (error != nullptr && error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION) {
        pg::fail(ERRCODE_UNIQUE_VIOLATION, text("{} has a duplicate key", pg::display_name(instance.source)),
                 {.detail = error->detail == nullptr ? "" : error->detail, .hint = bad_key_hint});
    }
    if (error != nullptr) {
        ReThrowError(error);
    }
    if (method_of(instance).sees_writes()) {
        index_key_parts(instance, partitioning_parts(instance));
    }
}

void finish_load(const catalog::Instance& instance, Lsn lsn, TimestampTz time) {
    catalog::write_cursor(instance.id, {lsn, GetCurrentTimestamp(), lsn + 1, time, file_stamp(instance.change_table)});
}

} // namespace cdc::store
