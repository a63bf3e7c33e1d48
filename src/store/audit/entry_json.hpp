// An entry's key and rows as jsonb, with the names of the columns that it changed.
#pragma once

#include "store/audit/entry.hpp"
#include "store/schema/erasures.hpp"

namespace cdc::store::audit {

struct EntryJson {
    pg::Value key;
    pg::Value old_row;
    pg::Value new_row;
    pg::Value changed_columns;
};

// Values are converted by to_jsonb(), which calls the casts of users' types. So use it as the table's owner.
class EntryConverter {
public:
    explicit EntryConverter(const catalog::Instance& instance);

    EntryJson convert(const Entry& entry);

private:
    struct Conversion {
        FmgrInfo to_jsonb;
        bool may_fail;
    };

    // A member of the rows' objects. It takes its value from the first of its places that has one.
    struct Member {
        const catalog::StoredColumn* column;
        Vector<int> places;   // the column's index, then those of its misfits
        Vector<int> ordinals; // the bits of a mask that say that it has changed
        TimestampTz gap_end;  // up to here a NULL may stand for any value
        int null_flag = -1;   // the index of the column that marks a stand-in; see store/schema/stand_ins.hpp
    };

    struct Values;

    bool has_changed(const Member& member, const Entry& entry) const;
    Datum json_of(int index, Datum value);
    Values values_of(const RowState& row, const Entry& entry, const Values* earlier);
    pg::Value object_of(const Values& values, bool only_key) const;

    const catalog::Instance& instance_;
    Erasures erasures_;
    Vector<Conversion> conversions_; // for each stored column
    Vector<Member> members_;
};

} // namespace cdc::store::audit
