#include "store/schema/current_rows.hpp"

#include "pg/error.hpp"
#include "store/schema/key.hpp"

namespace cdc::store {
namespace {

Oid require_key_index(const catalog::Instance& instance) {
    const Oid index = key_index_of(instance);
    if (index == InvalidOid) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("{} has lost the index on its key", pg::display_name(instance.current_table)),
                 {.hint = text("Create a unique index on ({}).", join(instance.key_names()))});
    }
    return index;
}

} // namespace

Oid key_index_of(const catalog::Instance& instance) {
    const pg::OpenRelation table(instance.current_table, AccessShareLock);
    Vector<int> positions;
    for (const pg::Column& column : instance.key()) {
        positions.push_back(pg::require_column(table, column.name, column.type.type));
    }
    return pg::find_index(table, {positions.data(), positions.size()});
}

CurrentRows::CurrentRows(const catalog::Instance& instance, Snapshot snapshot)
    : instance_(instance), rows_(instance.current_table, require_key_index(instance), snapshot),
      layout_(instance, pg::OpenRelation(instance.current_table, NoLock), current_headers()),
      key_(instance.key_indexes()), bounds_(key_.size()), found_(capture::Image::allocate(instance.columns.size())) {}

std::optional<Version> CurrentRows::find(const capture::Image& image) {
    for (int part = 0; const int i : key_) {
        if (image.nulls[i] && !instance_.columns[i].null_is_value) {
            pg::fail(ERRCODE_NOT_NULL_VIOLATION, text("a change has the key {}", describe_key(instance_, image)));
        }
        bounds_[part] = {part, BTEqualStrategyNumber, image.values[i], image.nulls[i]};
        ++part;
    }
    rows_.seek({bounds_.data(), bounds_.size()});
    return rows_.next() ? std::optional(layout_.read(rows_.slot(), found_)) : std::nullopt;
}

} // namespace cdc::store
