// Where timelines come from: one query that gives the rows of each key together.
#pragma once

#include "model/base/layout.hpp"
#include "model/input/projection.hpp"

namespace cdc::model {

// Lives as long as the current memory context.
class TimelineSource {
public:
    // Visits the timelines of an extent, by the active snapshot. `stored_keys` is a query for the keys in the model's
    // tables, of which the sources may know nothing.
    void read(const Extent& extent, const Sql& stored_keys, OnError on_error, FunctionRef<void(Timeline&)> visit);

    // Whether a pass over changed keys gives abridged timelines. During the visit of one, these read all of it, or as
    // little more as may do. They return false if the key is to be passed over.
    virtual bool abridges() const { return false; }
    virtual bool read_in_full(Timeline& /*timeline*/) { return true; }
    virtual bool extend(Timeline& timeline) { return read_in_full(timeline); }

    virtual Fields stored_key() const = 0;
    virtual String display_key(const Timeline& timeline) const { return display(stored_key(), timeline.key); }

    // The first instant from which the model can be recomputed.
    virtual TimestampTz history_from() const { return DT_NOBEGIN; }

    // Rows up to this instant may have come from partitions that a source has forgotten; no_lsn if none has.
    virtual Lsn forgotten_through() const { return no_lsn; }

    // Whether rows older than history_from() may hold something of a table's row without saying which.
    virtual bool may_keep_traces_of(ObjectId /*table*/) const { return false; }

    // Until when the stores lack values that it reads.
    virtual TimestampTz unknown_until() const { return DT_NOBEGIN; }

    // Whether it reads users' data, which may be bad, and whether it runs their expressions on it.
    virtual bool can_have_problems() const { return false; }
    virtual bool can_fail() const { return false; }

    // The types of the sources' columns. With another type, the same data may hash or compute to something else.
    virtual Strings read_types() const { return {}; }

    // Its part of the model's basis: see basis.hpp.
    virtual Strings basis() const { return {}; }

    virtual double expected_keys() const { return 1; }
    virtual void index_sources() const {}

protected:
    ~TimelineSource() = default;

    // What follows the stored key in a row of the query. Without a `from` the row only names a key, which is in the
    // model's tables for all that is known.
    enum Header { since_header, news_header, from_header, header_count };

    // Nothing if the extent has no keys.
    virtual std::optional<Sql> query(const Extent& extent, const Sql& stored_keys, OnError on_error) = 0;

    // The rest of the row starts at `first`.
    virtual void add(Timeline& timeline, TimestampTz from, const pg::Row& row, int first) = 0;

    // Moves a timeline's start past what came from forgotten partitions. Returns false if that is all there is to it.
    virtual bool pass_over_forgotten(Timeline& /*timeline*/) const { return true; }

    // Takes the first row of a key in a pass over changed keys, before add() does. It may be one without a `from`.
    virtual void begin(Timeline& /*timeline*/, const pg::Row& /*row*/, int /*first*/) const {}

    // Called once a timeline has all its rows.
    virtual void complete(Timeline& /*timeline*/) const {}
};

} // namespace cdc::model
