// A transform's query, ready to be run.
#pragma once

#include "transform/query/input.hpp"

namespace cdc::transform {

struct ResolvedQuery {
    // A SELECT that gives the same rows whatever the plan, and means the same to everybody under pin_settings(). Its
    // views are expanded, and the only relations that it reads are named by input_name().
    Sql text;
    Vector<const Input*> inputs;

    Vector<pg::Column> columns; // of the result; `not_null` is set only where no row can ever have a NULL
    Vector<int> key;            // into `columns`; empty if the query gives at most one row
    String time_zone;
    Map<String, String> locale = {};
    bool uses_instant = false; // it calls cdc_instant(), which only rows_at() and live_rows_at() can give it

    // What the result depends on besides the inputs' rows. The transform must be restated when this changes.
    String basis = {};

    static String input_name(std::size_t input) { return cdc::text("hdr__input_{}", input + 1); }

    // The settings under which the text, and any part of it, is parsed and run.
    void pin_settings(const pg::LocalSettings& settings) const;

    // The plain query over its inputs as they were at an instant.
    Sql rows_at(const Sql& instant) const;
    Sql rows_at(const Sql& instant, const Sql& inputs_at) const; // cdc_instant() gives the first

    // The same with the inputs' unapplied changes.
    Sql live_rows_at(const Sql& instant) const;

    // As Input has them, over all inputs. A query without inputs has history from minus infinity.
    TimestampTz history_from() const;
    void mark_read() const;
};

} // namespace cdc::transform
