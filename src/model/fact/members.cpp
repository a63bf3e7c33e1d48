#include "model/fact/members.hpp"

#include "model/dimension/calendar.hpp"
#include "model/dimension/stand_ins.hpp"
#include "model/engine/outputs.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// A member with more versions is searched for each fact.
constexpr std::size_t max_cached_versions = 32;

pg::Column column_in(const StarDimension& dimension, const String& name) {
    const Vector<pg::Column> columns = pg::columns_of(dimension.table);
    const pg::Column* found = pg::find_column(columns, name);
    if (found == nullptr) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN,
                 text("{} has lost its column \"{}\"", pg::display_name(dimension.table), name),
                 {.hint = "cdc_rebuild() makes it again."});
    }
    return *found;
}

// The key and the start are read as numbers, which is safe for any type that is passed by value.
int position_of_number(const StarDimension& dimension, const String& name) {
    const pg::Column column = column_in(dimension, name);
    return get_typbyval(column.type.type)
               ? column.position
               : pg::require_column(pg::OpenRelation(dimension.table, AccessShareLock), name, INT8OID);
}

Oid index_of_members(const StarDimension& dimension) {
    Vector<int> positions;
    for (const String& name : dimension.business_key) {
        positions.push_back(column_in(dimension, name).position);
    }
    if (!dimension.is_date) {
        positions.push_back(column_in(dimension, dimension.start_date).position);
    }
    const Oid index =
        pg::find_index(pg::OpenRelation(dimension.table, AccessShareLock), {positions.data(), positions.size()});
    if (index == InvalidOid) {
        fail_for_lost_index(dimension.table);
    }
    return index;
}

Vector<pg::Bound> bounds_of(Cells business_key) {
    Vector<pg::Bound> bounds;
    for (const Cell part : business_key) {
        bounds.push_back({static_cast<int>(bounds.size()), BTEqualStrategyNumber, part.value});
    }
    return bounds;
}

} // namespace

Fields business_key_of(const StarDimension& dimension) {
    Fields key;
    for (const String& name : dimension.business_key) {
        key.emplace_back(name, column_in(dimension, name).type.base());
    }
    return key;
}

// The scan must see the members that have just been added.
Members::Members(catalog::Object dimension, const StarDimension& described, bool may_add)
    : dimension_(std::move(dimension)), described_(described), may_add_(may_add),
      business_key_(business_key_of(described)), key_position_(position_of_number(described, described.key)),
      start_position_(described.is_date ? std::nullopt
                                        : std::optional(position_of_number(described, described.start_date))),
      scan_(described.table, index_of_members(described), may_add ? SnapshotSelf : GetActiveSnapshot()),
      version_scan_(described.table, index_of_members(described), may_add ? SnapshotSelf : GetActiveSnapshot()),
      cache_(business_key_) {}

void Members::read(Cells business_key, Versions& versions) {
    const Vector<pg::Bound> bounds = bounds_of(business_key);
    for (scan_.seek({bounds.data(), bounds.size()}); versions.size() <= max_cached_versions && scan_.next();) {
        const pg::Row row = scan_.row();
        versions.emplace_back(start_position_ ? row.get<int64>(*start_position_) : 0, row.get<int64>(key_position_));
    }
    std::sort(versions.begin(), versions.end());
}

std::optional<int64> Members::seek_version(Cells business_key, TimestampTz time) {
    Vector<pg::Bound> bounds = bounds_of(business_key);
    bounds.push_back({static_cast<int>(bounds.size()), BTLessEqualStrategyNumber, TimestampTzGetDatum(time)});
    version_scan_.seek({bounds.data(), bounds.size()});
    return version_scan_.next(BackwardScanDirection) ? std::optional(version_scan_.row().get<int64>(key_position_))
                                                     : std::nullopt;
}

int64 Members::key_for(Cells business_key, TimestampTz time) {
    if (std::any_of(business_key.begin(), business_key.end(), [](Cell part) { return part.isnull; })) {
        add_unknown();
        return 0;
    }
    cache_.trim();
    Versions& versions = cache_[business_key];
    if (versions.empty()) {
        read(business_key, versions);
    }
    if (versions.empty() && may_add_) {
        add(business_key);
        read(business_key, versions);
    }
    if (versions.empty()) {
        return -1;
    }
    if (versions.size() > max_cached_versions && start_position_ && time >= versions.back().first) {
        return seek_version(business_key, time).value_or(versions.back().second);
    }
    const auto later = std::partition_point(versions.begin(), versions.end(),
                                            [&](const auto& version) { return version.first <= time; });
    return (later == versions.begin() ? later : std::prev(later))->second;
}

void Members::add(Cells business_key) {
    if (described_.is_date) {
        extend_calendar(dimension_, DatumGetDateADT(business_key.front().value));
        return;
    }
    const pg::RunAs owner(pg::owner_of(described_.table));
    if (inference_ == nullptr) {
        const pg::InContext keep(memory_);
        Vector<Oid> types;
        Vector<Sql> parameters;
        for (const Field& part : business_key_) {
            types.push_back(part.type.type);
            parameters.push_back(sql("${n}", {{"n", types.size()}}));
        }
        const Sql key = sql("SELECT nextval({sequence}::oid::regclass)",
                            {{"sequence", sequence_of(described_.table, described_.key)}});
        inference_ = pg::make<pg::PreparedQuery>(
            member_insertion(Definition::of(dimension_), described_, key, parameters, "INFERRED"), types,
            pg::See::statement);
    }
    inference_->run(business_key, [](const pg::Row&) { return true; });
}

void Members::add_unknown() {
    if (!std::exchange(has_unknown_, true) && may_add_) {
        add_unknown_member(dimension_);
    }
}

} // namespace cdc::model
