// Writing the versions of a first load to the current table.
#pragma once

#include "store/schema/version.hpp"

namespace cdc::store {

// Runs as the current user, under pinned formats and an active snapshot.
class FirstVersions {
public:
    FirstVersions(const catalog::Instance& instance, Lsn lsn, TimestampTz time,
                  pg::TableWriter::Inserts inserts = pg::TableWriter::Inserts::lasting);

    // The image of a row that begins with every stored column. It lasts until the next call.
    const capture::Image& image_of(const pg::Row& row);

    void add(const capture::Image& image, char operation = capture::operation::load);

    // Must be called.
    void finish() { current_.finish(); }

private:
    const catalog::Instance& instance_;
    pg::TableWriter current_;
    VersionLayout layout_;
    Version version_;
    capture::Image row_;
};

// Gives the current table the indexes that it lacks. Refuses a duplicate key.
void index_first_versions(const catalog::Instance& instance);

// Says that the load is whole, by giving the instance its cursor.
void finish_load(const catalog::Instance& instance, Lsn lsn, TimestampTz time);

} // namespace cdc::store
