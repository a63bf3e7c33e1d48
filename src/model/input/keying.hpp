// How the rows of a model's inputs are grouped into business keys.
//
// In the queries, `v` is a version, with its input's key columns as hdr__c1, …, and `k` is a key, with the grouping
// columns in their normal form as hdr__k1, ….
#pragma once

#include "model/base/key_column.hpp"
#include "model/input/projection.hpp"

namespace cdc::model {

// A value that a query computes.
struct Computed {
    Field field;
    Sql value;
};

class Keying {
public:
    // Every column groups, and the model's tables have them as they are, unless another type is `wanted`. A column's
    // type takes the values of every input, and those of its type in `kept`.
    Keying(const Strings& names, const Vector<Projection*>& inputs, Sameness sameness, const WantedTypes& wanted = {},
           const WantedTypes& kept = {});

    Vector<KeyColumn> columns;
    Vector<std::size_t> group;   // the columns that make the key; if they aren't all, the rest only describe a version
    Vector<Computed> stored_key; // from `k`; a key for which it has a NULL is left out
    Vector<Computed> values;     // from `v`: what the values of each span start with
    bool is_hashed = false;      // the stored key, or it is otherwise not in the order of its parts
    bool needs_a_part = false;   // a key whose parts may each be NULL is left out if all are
    bool stores_nulls = false;   // no key is left out: the stored key is a transform's, in which NULL is a value

    static Sql raw(std::size_t column) { return sql("v.hdr__c{n}", {{"n", column + 1}}); }
    static Sql part(std::size_t column) { return sql("k.hdr__k{n}", {{"n", column + 1}}); }
    static Sql part_name(std::size_t column) { return sql("hdr__k{n}", {{"n", column + 1}}); }

    Fields group_fields() const;
    Sql parts() const;

    // The select lists for `v` and for `k`, from a row `s` of an input's source.
    Sql raw_list(const Projection& input) const;
    Sql part_list(const Projection& input) const;

    // Whether a version `s` of an input's source has the key `k`, and the index that makes this quick.
    Sql matches(const Projection& input) const;
    KnownValues known_values(const Projection& input) const;
    void index(const Projection& input) const;

    // Whether a version `s` of an input's source has no key, and so is left out. Empty if none can be such.
    Sql is_keyless(const Projection& input) const;

    // Whether each key belongs to one row of the source for ever; and whether, besides, the row's key tells which.
    bool covers_row_key(const Projection& input) const;
    bool is_row_key(const Projection& input) const;

private:
    bool is_plain(const Projection& input, std::size_t column) const;
    Sql own_value(const Projection& input, std::size_t column, const Sql& alias) const;
    Vector<std::size_t> indexed(const Projection& input) const;
    Sql term(const Projection& input, std::size_t column, const Sql& alias) const;
};

} // namespace cdc::model
