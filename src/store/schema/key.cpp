#include "store/schema/key.hpp"

#include "pg/error.hpp"

extern "C" {
#include "common/hashfn.h"
#include "utils/typcache.h"
}

namespace cdc::store {

Oid ordering_of(const catalog::StoredColumn& column) {
    return lookup_type_cache(column.type.type, TYPECACHE_LT_OPR)->lt_opr;
}

KeyComparer::KeyComparer(const catalog::Instance& instance)
    : indexes_(instance.key_indexes()), orderings_(indexes_.size()) {
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
        const catalog::StoredColumn& column = instance.columns[indexes_[i]];
        orderings_[i].ssup_cxt = CurrentMemoryContext;
        orderings_[i].ssup_collation = column.type.collation;
        PrepareSortSupportFromOrderingOp(ordering_of(column), &orderings_[i]);
    }
}

int KeyComparer::compare(const capture::Image& a, const capture::Image& b) {
    int order = 0;
    for (std::size_t i = 0; order == 0 && i < indexes_.size(); ++i) {
        const int k = indexes_[i];
        order = ApplySortComparator(a.values[k], a.nulls[k], b.values[k], b.nulls[k], &orderings_[i]);
    }
    return order;
}

KeySet::KeySet(const catalog::Instance& instance)
    : instance_(instance), indexes_(instance.key_indexes()), comparer_(instance),
      member_(capture::Image::allocate(instance.columns.size())) {
    std::fill_n(member_.nulls, instance.columns.size(), false);
}

void KeySet::add(const capture::Image& image) {
    if (std::any_of(indexes_.begin(), indexes_.end(), [&](int k) { return image.nulls[k]; })) {
        return;
    }
    for (const int k : indexes_) {
        values_.push_back(datumCopy(image.values[k], instance_.columns[k].by_value, instance_.columns[k].length));
    }
}

bool KeySet::contains(const capture::Image& image) {
    for (std::size_t low = 0, high = values_.size() / indexes_.size(); low < high;) {
        const std::size_t middle = (low + high) / 2;
        for (std::size_t i = 0; i < indexes_.size(); ++i) {
            member_.values[indexes_[i]] = values_[middle * indexes_.size() + i];
        }
        const int order = comparer_.compare(member_, image);
        if (order == 0) {
            return true;
        }
        if (order < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return false;
}

uint64 image_hash(const catalog::Instance& instance, const capture::Image& image) {
    uint64 hash = 0;
    for (const catalog::StoredColumn& column : instance.columns) {
        const int i = column.ordinal - 1;
        if (column.dropped || image.nulls[i]) {
            continue;
        }
        std::span<const std::uint8_t> bytes(reinterpret_cast<const std::uint8_t*>(&image.values[i]), sizeof(Datum));
        if (column.length == -1) {
            bytes = pg::bytes_of(image.values[i]);
        } else if (!column.by_value) {
            bytes = {reinterpret_cast<const std::uint8_t*>(DatumGetPointer(image.values[i])),
                     datumGetSize(image.values[i], false, column.length)};
        }
        hash = hash_bytes_extended(bytes.data(), static_cast<int>(bytes.size()), hash + column.ordinal);
    }
    return hash;
}

String describe_key(const catalog::Instance& instance, const capture::Image& image) {
    Strings values;
    for (const int i : instance.key_indexes()) {
        values.push_back(image.nulls[i] ? "NULL" : pg::to_text(instance.columns[i].type.type, image.values[i]));
    }
    return text("({})=({})", join(instance.key_names()), join(values));
}

String describe_key(const catalog::Instance& instance, const pg::Row& row) {
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    for (int column = 0; const int i : instance.key_indexes()) {
        image.values[i] = row.datum(column);
        image.nulls[i] = row.is_null(column++);
    }
    return describe_key(instance, image);
}

void require_whole_key(const catalog::Instance& instance, const capture::Image& image) {
    for (const catalog::StoredColumn& column : instance.columns) {
        if (column.key_position != 0 && !column.null_is_value && image.nulls[column.ordinal - 1]) {
            pg::fail(ERRCODE_NOT_NULL_VIOLATION,
                     text("{} has the NULL key {}", pg::display_name(instance.source), describe_key(instance, image)),
                     {.hint = bad_key_hint});
        }
    }
}

} // namespace cdc::store
