// A stored row as a JSON object, with the columns that its table has now.
#pragma once

#include "capture/change_table.hpp"
#include "store/events/json_values.hpp"

namespace cdc::store::events {

class RowJson {
public:
    RowJson(const catalog::Instance& instance, Format format);

    struct Rows {
        JsonbValue before;
        JsonbValue after;
        JsonbValue key;
    };

    // An absent row is null. What an update has left alone is encoded once.
    Rows of(const capture::Image& before, const capture::Image& after) const;

private:
    // A stored column that may hold a member's value.
    struct Place {
        const catalog::StoredColumn* column;
        const ValueEncoder* encoder;
    };

    struct Member {
        Vector<Place> places; // the column, then those of its misfits: see store/schema/misfits.hpp
        int null_flag;        // the index of the column that marks a stand-in, or -1: see store/schema/stand_ins.hpp

        const catalog::StoredColumn& column() const { return *places.front().column; }
        const Place* place_in(const capture::Image& row) const;
    };

    Vector<Member> members_; // in the order of jsonb
    std::size_t key_size_ = 0;
};

} // namespace cdc::store::events
