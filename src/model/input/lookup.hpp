// A many-to-one join from a source's row to the versions of another table's.
#pragma once

#include "model/base/key_cache.hpp"
#include "model/input/origin.hpp"
#include "model/base/timeline.hpp"
#include "pg/expression.hpp"

namespace cdc::model {

// The equalities in a lookup's condition that give a column of it a value from the tables before it.
struct Join {
    Join(const pg::Scope& scope, std::size_t table, const pg::Expression& condition);

    // Leaves only as many equalities as identify a row of the origin.
    void keep_identifying(const Origin& origin);

    Strings columns;
    Vector<pg::Equality> tests; // with the column on the left
};

// The way back from a lookup's rows to those of an earlier table that may match them.
struct Backlink {
    std::size_t table = 0;
    Strings own_columns; // none if the condition compares no bare columns
    Strings their_columns;
    Vector<pg::Equality> tests;
};

class Lookup {
public:
    // The looked-up table must be the last table of the scope.
    Lookup(const Origin& origin, const pg::Scope& scope, const String& condition, bool is_as_of,
           Set<int>& positions_read);

    const Origin& origin() const { return *origin_; }
    bool is_as_of() const { return is_as_of_; }
    const Strings& columns() const { return columns_; }
    const Backlink& backlink() const { return backlink_; }

    // Makes ready to read those of its columns that are among the positions. Successive versions that are the same in
    // them count as one, from `converted_until` on: see kept_versions.hpp.
    void open(const pg::Scope& scope, const Set<int>& positions, const Extent& extent, TimestampTz converted_until);

    // The versions that match the row in the evaluator and overlap [from, to), in the order of their start. They last
    // until trim().
    Vector<Span> matches(const pg::Evaluator& evaluator, TimestampTz from, TimestampTz to);

    // Like matches(), for a lookup as of `time`. Each version has the period in which it was the answer for that time.
    // The answer is the last version that had begun by `time`, or else the first version.
    Vector<Span> matches_as_of(const pg::Evaluator& evaluator, TimestampTz time, TimestampTz from, TimestampTz to);

    // Puts a version, or NULLs, in the evaluator.
    void load(const pg::Evaluator& evaluator, const Span* version) const;

    void trim() { cache_->trim(); }

private:
    struct Versions {
        TimestampTz since = DT_NOEND;
        Vector<Span> spans;
        bool overlap = false;
    };

    Cells parameters_for(const pg::Evaluator& evaluator) const;
    const Versions& versions_back_to(Cells parameters, TimestampTz time);
    const Versions& versions_of(Cells parameters, TimestampTz since);
    bool continues(const Span& earlier, const Span& version) const;

    const Origin* origin_;
    std::size_t table_;
    bool is_as_of_;
    Strings columns_;
    Strings erased_in_condition_; // the flags of its own columns, by which a version matches nothing
    Vector<pg::Equality> tests_;
    Fields key_;
    Vector<ExprState*> key_values_;
    ExprState* condition_;
    Backlink backlink_;

    Fields fields_;
    Vector<int> positions_;
    Vector<std::size_t> original_changes_; // the fields that say whether a version has changed an original value
    TimestampTz converted_until_ = DT_NOBEGIN;
    TimestampTz pass_start_ = DT_NOEND; // of a pass over changed keys
    pg::PreparedQuery* probe_ = nullptr;
    KeyCache<Versions>* cache_ = nullptr;
};

} // namespace cdc::model
