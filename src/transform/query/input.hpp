// What a transform's query reads: a captured table, another transform or a table of the vault, with its history.
//
// The queries made here run as the transform's owner, by the active snapshot. An instant is an expression of type
// timestamptz, which may name columns of an enclosing query if their names start with hdr__ or it qualifies them.
#pragma once

#include "catalog/object.hpp"
#include "pg/relation.hpp"

namespace cdc::transform {

// The instants above `after`, up to and including `through`.
struct Period {
    TimestampTz after;
    TimestampTz through;
};

// Lives as long as the current memory context.
class Input {
public:
    catalog::Object object;
    String label; // by which users know it

    // The columns that the query reads and those of the key, as the query's text names them. `not_null` is set only
    // where no version can ever have a NULL.
    Vector<pg::Column> columns;
    Vector<int> key; // into `columns`; no two rows of one instant are alike in these

    // A SELECT of the columns, for the rows that were live at an instant. The planner can pull it up, and push
    // conditions and joins down to the indexes.
    virtual Sql rows_at(const Sql& instant) const = 0;

    // The same with the changes that are not yet applied.
    virtual Sql live_rows_at(const Sql& instant) const = 0;

    // A SELECT of what changed in a period: the columns, hdr__time and hdr__is_new. For each key and instant at which
    // one of the columns changed, it has the row that ended then, if there was one, and the row that began then. It
    // costs in proportion to the changes. Nothing if there surely are none.
    virtual std::optional<Sql> changes(Period period) const = 0;

    // About how many versions it has.
    virtual double estimated_rows() const = 0;

    // Makes lookups by these columns cheap, and tells whether they are. Only the last may be compared by a range.
    virtual void index(const Vector<int>& positions) const = 0;
    virtual bool is_indexed(const Vector<int>& positions) const = 0;

    // The statements by which its owner can make the indexes that is_indexed() has missed, where the current user
    // can't.
    virtual Strings index_requests() const = 0;

    // The first instant from which it has all values of the columns. Infinity until it is loaded, or until a comparison
    // has read the values that it lacks.
    virtual TimestampTz history_from() const = 0;

    // The earliest instant at which it has been changed since the transform read it up to an LSN, where that may be an
    // instant that was complete then. mark_read() ends the reading, by the same snapshot.
    virtual std::optional<TimestampTz> changed_from(Lsn read_through) const = 0;
    virtual void mark_read() const {}

protected:
    ~Input() = default;
};

} // namespace cdc::transform
