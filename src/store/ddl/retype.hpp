// Converting all that a store holds of some columns: versions, and changes with their old values.
#pragma once

#include "catalog/instance.hpp"
#include "pg/conversion.hpp"

namespace cdc::store {

inline constexpr const char* new_key_hint = "Call cdc_disable_table first; the history so far stays. Afterwards enable "
                                            "the table under another capture_instance and view_name.";

struct Retyping {
    int index;                    // of the stored column
    pg::Conversion conversion;    // its inputs are stored columns, by name
    bool keeps_originals = false; // retype_columns() sets it if some conversion can't be reversed
    bool has_misfits = false;     // and this if some value has no form in the new type; see misfits.hpp
};

// Each conversion sees the rows as they were before any. The caller holds the relations exclusively and has made the
// views stub; afterwards it saves the instance.
void retype_columns(catalog::Instance& instance, Vector<Retyping>& retypings);

} // namespace cdc::store
