#include "store/events/row_json.hpp"

#include "pg/memory.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::store::events {

RowJson::RowJson(const catalog::Instance& instance, Format format) {
    for (const catalog::StoredColumn& column : instance.columns) {
        if (column.dropped) {
            continue;
        }
        const catalog::StoredColumn* flag = null_flag_of(instance, column);
        Member member{{{&column, pg::make<ValueEncoder>(column.type, format)}},
                      flag != nullptr ? flag->ordinal - 1 : -1};
        for (const catalog::StoredColumn* misfit : misfit_columns(instance, column)) {
            member.places.push_back({misfit, pg::make<ValueEncoder>(misfit->type, format)});
        }
        members_.push_back(std::move(member));
        key_size_ += column.key_position > 0 ? 1 : 0;
    }
    std::sort(members_.begin(), members_.end(),
              [](const Member& a, const Member& b) { return json::comes_before(a.column().name, b.column().name); });
}

const RowJson::Place* RowJson::Member::place_in(const capture::Image& row) const {
    if (!row || (null_flag >= 0 && !row.nulls[null_flag])) {
        return nullptr;
    }
    for (const Place& place : places) {
        if (!row.nulls[place.column->ordinal - 1]) {
            return &place;
        }
    }
    return nullptr;
}

RowJson::Rows RowJson::of(const capture::Image& before, const capture::Image& after) const {
    const std::size_t size = members_.size();
    auto* old_row = static_cast<JsonbPair*>(palloc(sizeof(JsonbPair) * ((2 * size) + key_size_)));
    JsonbPair* new_row = old_row + size;
    JsonbPair* key = new_row + size;
    const auto value_in = [](const Place* place, const capture::Image& row) {
        return place == nullptr ? json::null() : place->encoder->encode(row.values[place->column->ordinal - 1]);
    };
    for (std::size_t i = 0, key_part = 0; i < size; ++i) {
        const Member& member = members_[i];
        const Place* old_place = member.place_in(before);
        const Place* new_place = member.place_in(after);
        old_row[i] = new_row[i] = json::member(member.column().name, value_in(old_place, before));
        if (new_place != old_place ||
            (new_place != nullptr && !capture::same_value(*new_place->column, before, after))) {
            new_row[i].value = value_in(new_place, after);
        }
        if (member.column().key_position > 0) {
            key[key_part] = after ? new_row[i] : old_row[i];
            // A stand-in is what the key's later changes go by.
            const capture::Image& row = after ? after : before;
            if (member.null_flag >= 0 && !row.nulls[member.null_flag]) {
                key[key_part].value = value_in(&member.places.front(), row);
            }
            ++key_part;
        }
    }
    using Members = std::span<const JsonbPair>;
    return {before ? json::object(Members(old_row, size)) : json::null(),
            after ? json::object(Members(new_row, size)) : json::null(), json::object(Members(key, key_size_))};
}

} // namespace cdc::store::events
