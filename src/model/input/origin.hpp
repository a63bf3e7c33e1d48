// Something whose rows have a history: a captured table, or a hub, link or satellite. The names that its queries add
// start with hdr__, as no source column's does.
#pragma once

#include "catalog/object.hpp"
#include "model/base/cells.hpp"
#include "model/base/model.hpp"

namespace cdc::model {

// Which keys a pass recomputes, and as of when.
struct Extent {
    ObjectId model = 0;
    Lsn through = no_lsn;
    std::optional<Lsn> changed_after = {}; // only the keys that changed since, and only from their first change on
    ObjectId forgets_in = 0; // only the keys that a row of this captured table affects, as if it had never been
    Strings forgotten_key = {};
    bool is_check = false;                // nothing may be written
    const ErasedValues* erased = nullptr; // if set, that row stays, and loses only these

    Extent with_every_row() const { return {.model = model, .through = through}; } // the forgotten one too
    bool is_everything() const { return !changed_after && forgets_in == 0; }
};

// The values that a condition sets some columns equal to, by their types' own equality.
using KnownValues = Map<String, Sql>;

// Lives as long as the current memory context.
class Origin {
public:
    catalog::Object object;
    QualifiedName name;         // by which users know it
    Vector<pg::Column> columns; // with their base types
    Strings attributes;         // the columns that a model takes unless it is told otherwise
    Strings key;                // the default business key
    Strings row_key;            // what changes() names rows by
    bool keeps_history = true;

    // What versions() has besides, for the columns that were retyped with a loss; see store/schema/misfits.hpp.
    Vector<pg::Column> extra_columns;
    Map<String, String> readable;         // the extra column that has a column's values and its misfits
    Map<String, String> original_changed; // the one that says whether a version changed a column's original value

    // And for the columns whose past the store lacks; see store/schema/gaps.hpp.
    Map<String, String> unknown;            // the extra column that says whether a version lacks a column's value
    Map<String, TimestampTz> unknown_until; // the end of the last such version; infinite until the values are read

    // Likewise for the values that cdc_forget has blanked; see store/schema/erasures.hpp.
    Map<String, String> erased;

    const pg::Column& column(const String& column_name) const; // an error if there is none
    bool tells_of_original(const String& column_name) const;   // whether it is in original_changed
    Vector<pg::Column> columns_named(const Strings& names) const;

    // A query for the versions of live rows: the columns, and
    //   hdr__from, hdr__to  the period, which is still open if it ends after the extent
    //   hdr__end            its true end, which an index may hold
    //   hdr__inserted       when the row first appeared
    //   hdr__is_first_load
    //   hdr__is_replaced    a constant for each table behind the query, so that a condition on it spares a lookup
    virtual Sql versions(const Extent& extent) const = 0;

    // Conditions on a version `s`, in a form that passes over a row's older versions: that it ends after an instant,
    // and that it is still open at the end of an extent.
    virtual Sql ends_after(const Sql& time, const KnownValues& /*known*/) const { return "s.hdr__end > " + time; }
    virtual Sql is_open(const Extent& /*extent*/) const { return "s.hdr__to = 'infinity'"; }

    // Whether its versions begin at the LSNs of this server's commits, and not at another server's times.
    virtual bool has_local_times() const = 0;

    // A query for the changes that the extent is about: the row key, and hdr__since. Nothing if there are none.
    virtual std::optional<Sql> changes(const Extent& extent) const = 0;

    // Whether the origin has had no changes after the extent, so that a row that changed once has one version since.
    virtual bool has_no_other_changes(const Extent& /*extent*/) const { return false; }

    // The first instant whose state the origin has, and whether it once had earlier ones, by the active snapshot.
    virtual TimestampTz history_from() const = 0;
    virtual bool has_expired() const = 0;

    // When it last lost rows with a partition that it has forgotten; no_lsn if it never did.
    virtual Lsn forgotten_through() const { return no_lsn; }

    // Whether one row at a time has each combination of these columns.
    virtual bool is_unique(const Strings& names) const = 0;

    // Makes lookups by these columns cheap. `terms` is the list for CREATE INDEX, where they aren't indexed as they
    // are.
    virtual void index(const Strings& names, const Sql& terms = {}) const = 0;

    // What a definition notes of a column that it reads, and the check that this is still there.
    virtual std::optional<int32> use(const String& column_name) const = 0;
    virtual void require_kept(const Vector<int32>& ordinals) const = 0;

    virtual void require_readable(Oid role) const = 0;

protected:
    ~Origin() = default;
    [[noreturn]] void fail_for_lost(const String& column_name) const;
};

// An error if the object can't be a source. The kinds of model say which can: see kinds.hpp.
const Origin& origin_of(const catalog::Object& object);

// The versions `s` of an origin that meet a condition. As a LATERAL subquery it stays a lookup for each outer row.
Sql versions_where(const Origin& origin, const Extent& extent, const Sql& condition);

// The instant before another.
Sql just_before(const Sql& time);

// Whether each of `part` is among `whole`.
bool includes(const Strings& whole, const Strings& part);

// Makes an index unless the table has it. Indexes are shared between models, and stay.
void ensure_index(Oid table, const Strings& names, const Sql& terms, FunctionRef<void()> before_making);

} // namespace cdc::model
