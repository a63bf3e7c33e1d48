// Which source rows, and which looked-up rows, each business key had its values from, and when.
//
// cdc_forget recomputes a model without the forgotten row, which it can't do for rows older than the retained history.
// Unless their business key names that row, only a record made in time finds them. So a model keeps a table of
// provenance if its history can expire, and it has lookups or a business key without its source's key.
#pragma once

#include "model/engine/plan.hpp"
#include "model/input/input_timelines.hpp"

namespace cdc::model {

inline constexpr const char* provenance_role = "provenance";

// The definition to project, which lasts as long as the current memory context. In a model that keeps provenance, the
// values of each input end with the keys of its rows. `group` is for a key that is not made of all the key's columns.
const Definition& with_row_keys(const catalog::Object& model, const Definition& definition,
                                const std::optional<Columns>& group = {});

// One way in which a model reads a table: as a source, or as one of its lookups.
struct TracedTable {
    const Origin* origin;
    std::size_t lookup; // from 1; 0 for a source
    Strings columns;    // of the provenance table, which hold the key of the row
    Fields key;         // as the origin has it
};

Vector<TracedTable> traced_tables(const InputTimelines& sources);

// A row has the stored key, `from`, `to`, a number among the key's rows of that start, perhaps the design's traced
// value, and the columns of the traced tables.
namespace provenance_column {
inline constexpr const char* from = "hdr__from";
inline constexpr const char* to = "hdr__to";
inline constexpr const char* number = "hdr__number";
inline constexpr const char* value = "hdr__value";
} // namespace provenance_column

// Gives a design whose inputs have row keys the table, as the first of its first stage.
void add_provenance(const catalog::Object& model, Design& design);

// Null if the model keeps none.
const Layout* provenance_in(const Design& design);

// Notes in the state if the model has lost history before it got that table, as one that version 0.1.0 made can have.
// `earlier` is the definition that made its rows.
void note_untraced_rows(Plan& plan, const Definition& earlier);

// Fails if the model still has rows without provenance, and any row of the source may have given them values.
void require_all_traced(const Plan& plan, ObjectId source);

} // namespace cdc::model
