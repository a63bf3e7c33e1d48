// Working out the changes of a query's operators over one period, and the steps that several operators take for it.
#pragma once

#include "pg/row_store.hpp"
#include "transform/algebra/operator.hpp"
#include "transform/query/input.hpp"

namespace cdc::transform::algebra {

// Rows with hdr__time and hdr__at that later statements of a pass read as a table.
struct Spool {
    Spool(const Attributes& its_attributes, String its_name);

    Attributes attributes;
    String name;
    pg::RowStore rows;

    Sql table() const { return Identifier{name}; }
    Sql select() const { return "SELECT * FROM " + table(); }
};

// What follows the attributes in a SELECT of changes.
inline constexpr char change_times[] = "hdr__time, hdr__at"; // NOLINT(modernize-avoid-c-arrays): it converts to Sql

class Pass {
public:
    // A careful pass runs no expression that can fail, outside the guards that the query's operators have for it.
    Pass(Period its_period, const Vector<Oid>& its_totals, bool its_care)
        : period(its_period), totals(its_totals), is_careful(its_care), standing_(its_totals.size(), InvalidOid) {}
    ~Pass();
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;

    const Period period;
    const Vector<Oid>& totals;
    const bool is_careful;

    // The instant of a row of changes, by default one whose alias is hdr__d.
    Instant instant(const Sql& time = "hdr__d.hdr__at") const { return {time, &standing_}; }

    // Notes that a table of running totals gives the same rows throughout the period.
    void note_standing(std::size_t table) { standing_[table] = totals[table]; }

    // An operator's changes, which are worked out once. Null stands for none.
    std::optional<Sql> changes(const Operator* source);
    const Spool* spooled_changes(const Operator* source);

    Spool& new_spool(const Attributes& attributes);
    const Spool* spool(const Attributes& attributes, const Sql& select); // null if it gives no row

    // Runs a SELECT of changes whose subqueries may stop at their first row, which a bitmap scan would find only after
    // all the others.
    std::optional<Sql> probe(const Attributes& attributes, const Sql& select);

    // For a statement that reads spools.
    pg::QueryOptions options() const;

    // Joins each spooled row with the rows of `target` that meet the conditions at its instant. It selects `attributes`
    // and the times.
    enum class Unmatched { dropped, kept };
    Sql match(const Spool& rows, const Operator* target, const Conditions& conditions, const Attributes& attributes,
              Unmatched unmatched = Unmatched::dropped);

    // Leaves out of some changes the rows whose identity in `source` is touched at their time.
    Sql untouched(const Sql& rows, const Operator* source);

private:
    std::optional<Sql> run_without(const char* planner_method, const Attributes& attributes, const Sql& select);
    bool is_bulk(const Spool& rows, const Operator* target, const Conditions& conditions) const;

    Vector<Oid> standing_;
    Map<const Operator*, std::optional<Sql>> changes_;
    Map<const Operator*, const Spool*> spooled_;
    Vector<Spool*> spools_;
    Vector<EphemeralNamedRelation> tables_;
};

// Whether the rows hdr__t and hdr__d have the same hdr__time, and the same identity in an operator.
Sql same_change(const Operator& source);

// Each of some rows with hdr__time twice: as a new row and as an old one.
Sql at_both_instants(const Sql& rows, const Attributes& attributes);

// Nothing if there are no branches.
std::optional<Sql> union_of(const Vector<Sql>& branches);

} // namespace cdc::transform::algebra
