#include "transform/keep/store_columns.hpp"

#include "core/mask.hpp"
#include "pg/error.hpp"

namespace cdc::transform {

StoreColumns::StoreColumns(const catalog::Instance& store, const ResultShape& shape)
    : shape_(shape), stored_(store.columns.size()) {
    for (const model::Field& field : shape.fields) {
        const catalog::StoredColumn* stored = store.find_column(field.name);
        if (stored == nullptr || stored->type.base().type != field.type.type) {
            pg::fail(
                ERRCODE_DATATYPE_MISMATCH,
                text("the history of {} lacks column \"{}\" of its query", pg::display_name(store.source), field.name),
                {.hint = "Declare the transform again, passing replace => true."});
        }
        indexes_.push_back(stored->ordinal - 1);
    }
}

capture::Image StoreColumns::image_of(const KeyRow& row) const {
    if (!row) {
        return {};
    }
    const capture::Image image = capture::Image::allocate(stored_);
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
        image.values[indexes_[i]] = (*row)[i].value;
        image.nulls[indexes_[i]] = (*row)[i].isnull;
    }
    return image;
}

capture::Image StoreColumns::image_of_key(Cells key) const {
    const capture::Image image = capture::Image::allocate(stored_);
    for (std::size_t i = 0; i < key.size(); ++i) {
        image.values[indexes_[shape_.key[i]]] = key[i].value;
        image.nulls[indexes_[shape_.key[i]]] = key[i].isnull;
    }
    return image;
}

Cells StoreColumns::row_of(const capture::Image& image) const {
    const Cells row = model::make_cells(indexes_.size());
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
        row[i] = {image.values[indexes_[i]], image.nulls[indexes_[i]]};
    }
    return row;
}

Datum StoreColumns::difference(Cells before, Cells after) const {
    const Datum bits = pg::zeroed_bytea(mask::size_for(static_cast<int>(stored_)));
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
        if (!shape_.fields[i].same(before[i], after[i])) {
            mask::set(pg::bytes_of(bits), indexes_[i] + 1);
        }
    }
    return bits;
}

bool StoreColumns::is_same_mask(NullableDatum a, NullableDatum b) const {
    const auto has = [](NullableDatum bits, int index) {
        return !bits.isnull && mask::test(pg::bytes_of(bits.value), index + 1);
    };
    return std::ranges::all_of(indexes_, [&](int index) { return has(a, index) == has(b, index); });
}

} // namespace cdc::transform
