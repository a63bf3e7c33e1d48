// Which values cdc_forget has blanked, so that nothing takes those NULLs for values.
//
// A store gets the table <stem>__erasures with its first such call. A row says that a key lacks a column's values in
// the versions that ended, and the changes that were committed, up to an instant.
#pragma once

#include "capture/change_table.hpp"
#include "pg/scan.hpp"

namespace cdc::store {

inline constexpr const char* erasures_role = "erasures";

// InvalidOid if the store has none.
Oid erasures_table(const catalog::Instance& instance);
Oid create_erasures(const catalog::Instance& instance, const QualifiedName& name);

// The columns that are erased for some key, without the dropped ones. It needs no privilege, and runs no query.
Vector<const catalog::StoredColumn*> erased_columns(const catalog::Instance& instance);

// Whether the key of the row `alias` has lost a column's values up to an instant, or to a later one.
Sql has_erasure(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias,
                const Sql& time);

// Whether the row's value looks like one that has been blanked. A conversion, or joining the key, may have made another
// value of the NULL.
Sql looks_erased(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias);

// looks_erased() and has_erasure() at once, for a row that held its values until `time`.
Sql is_erased(const catalog::Instance& instance, const catalog::StoredColumn& column, const Sql& alias,
              const Sql& time);

// is_erased() for rows that C++ has at hand. It reads by the active snapshot, and needs no privilege.
class Erasures {
public:
    explicit Erasures(const catalog::Instance& instance);

    // The ordinals of the columns that a row lacks, which held its values until an instant.
    Vector<int32> lacking_in(const capture::Image& row, TimestampTz held_until);

private:
    const catalog::Instance& instance_;
    Vector<const catalog::StoredColumn*> columns_;
    Set<int32> disguised_; // those whose blanks may no longer be NULL
    std::optional<pg::IndexScan> rows_;
    int until_ = 0;
};

// A query for each key that has lost values from after an instant, with their columns' ordinals as hdr__ordinals.
Sql erasures_after(const catalog::Instance& instance, TimestampTz time);

// The functions from here on write as the store's owner. `key` is a query for one key's columns.
void note_erasure(const catalog::Instance& instance, const Sql& key, const Vector<int32>& ordinals, TimestampTz until);
void remove_erasures(const catalog::Instance& instance, const Sql& is_key);

// A column that is converted from others lacks its values wherever one of those does.
void inherit_erasures(const catalog::Instance& instance, int32 ordinal, const Vector<int32>& inputs);

// Makes the table of erasures anew, once the versions and changes have their new key. `common` has the columns that the
// old and the new key share. The caller has made stubs of the store's views.
void rekey_erasures(const catalog::Instance& instance, const Vector<pg::Column>& common);

// Removes the erasures that end before an instant, from before which the store has no version or change left.
void expire_erasures(const catalog::Instance& instance, TimestampTz time);

} // namespace cdc::store
