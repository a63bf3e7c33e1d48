// Inner and left joins, on any condition.
//
// A touched row of the left side is joined again. A touched row of the right side is joined with the untouched rows of
// the left, and one of those that it matches on only one side of an instant may have no match on the other.
#include "pg/memory.hpp"
#include "transform/algebra/operators.hpp"
#include "transform/algebra/pass.hpp"

namespace cdc::transform::algebra {
namespace {

class TwoWayJoin final : public Operator {
public:
    TwoWayJoin(Operator* left, Operator* right, const Conditions& conditions, Pass::Unmatched unmatched)
        : Operator({left, right}), left_(left), right_(right), conditions_(conditions), unmatched_(unmatched) {
        use(conditions);
        Assert(subqueries.empty());
        if (is_outer()) {
            not_null = left->not_null;
        }
    }

    Sql rows_at(const Instant& instant) const override {
        return sql("SELECT {wanted} FROM ({left}) hdr__l {side} JOIN ({right}) hdr__r ON {conditions}",
                   {{"wanted", names_of(wanted)},
                    {"left", left_->rows_at(instant)},
                    {"side", is_outer() ? Sql("LEFT") : Sql()},
                    {"right", right_->rows_at(instant)},
                    {"conditions", all_of(conditions_, instant)}});
    }

    std::optional<Sql> changes(Pass& pass) const override {
        Vector<Sql> rows;
        if (const Spool* changed = pass.spooled_changes(left_)) {
            rows.push_back(pass.match(*changed, right_, conditions_, wanted, unmatched_));
        }
        const Spool* changed = pass.spooled_changes(right_);
        if (changed == nullptr) {
            return union_of(rows);
        }
        const Attributes attributes = is_outer() ? wanted | left_->wanted : wanted;
        const Sql pairs = pass.untouched(pass.match(*changed, left_, conditions_, attributes), left_);
        if (!is_outer()) {
            rows.push_back(pairs);
        } else if (const Spool* spooled = pass.spool(attributes, pairs)) {
            rows.push_back("SELECT " + names_of(wanted, change_times) + " FROM " + spooled->table());
            if (const std::optional<Sql> alone = without_match(*spooled, pass)) {
                rows.push_back(*alone);
            }
        }
        return union_of(rows);
    }

    // A side that an index serves leads to the other.
    bool serves(const Search& search) const override {
        const bool by_left = left_->serves(search.within(left_->available));
        return by_left || right_->serves(search.within(right_->available));
    }

    Vector<Lookup> lookups() const override {
        return {lookup_by(left_, right_, conditions_), lookup_by(right_, left_, conditions_)};
    }

    // A row of the right side that matches takes the place of NULLs, whatever becomes of the pair.
    Conditions narrow(std::size_t operand, const Conditions& conditions) const override {
        Conditions all = is_outer() && operand == 0 ? Conditions() : conditions_;
        if (!is_outer() || operand == 0) {
            all.insert(all.end(), conditions.begin(), conditions.end());
        }
        return all;
    }

    String title() const override {
        const char* kind = is_outer() ? "outer join" : "join";
        return conditions_.empty() ? text("{} of all rows", kind) : text("{} on {}", kind, label_of(conditions_));
    }

    String maintenance() const override { return "each changed row is joined with the other side as that was then"; }

private:
    bool is_outer() const { return unmatched_ == Pass::Unmatched::kept; }
    Attributes needs() const override { return reads_of(conditions_); }

    // The rows of the left side that some pairs have on one side of an instant, and that have no match on the other.
    std::optional<Sql> without_match(const Spool& pairs, Pass& pass) const {
        const Sql identity_and_time = names_of(left_->identity, "hdr__time");
        const Spool* one_sided =
            pass.spool(left_->identity, sql(R"(
            SELECT {identity}, CASE WHEN min(hdr__at) = hdr__time THEN hdr__time - interval '1 microsecond'
                                    ELSE hdr__time END AS hdr__at
            FROM {pairs} GROUP BY {identity} HAVING min(hdr__at) = max(hdr__at))",
                                            {{"identity", identity_and_time}, {"pairs", pairs.table()}}));
        if (one_sided == nullptr) {
            return std::nullopt;
        }
        Vector<Sql> values;
        for (const Attribute& attribute : wanted) {
            values.push_back(left_->available.contains(attribute)
                                 ? attribute.name()
                                 : "NULL::" + attribute.type.declaration() + " AS " + attribute.name());
        }
        values.emplace_back(change_times);
        const auto of_pair = [](const Attribute& attribute) { return "hdr__d." + attribute.name() + ", "; };
        return pass.probe(wanted, sql(R"(
            SELECT {values} FROM (
                SELECT DISTINCT ON ({identity}) {left} hdr__d.hdr__time, hdr__t.hdr__at
                FROM {pairs} hdr__d JOIN {one_sided} hdr__t ON {is_same} OFFSET 0) hdr__d
            WHERE NOT EXISTS (SELECT FROM ({right}) hdr__r WHERE {conditions} OFFSET 0))",
                                      {{"values", join(values)},
                                       {"identity", identity_and_time},
                                       {"left", join_each(left_->wanted, of_pair, "")},
                                       {"pairs", pairs.table()},
                                       {"one_sided", one_sided->table()},
                                       {"is_same", same_change(*left_)},
                                       {"right", right_->rows_at(pass.instant())},
                                       {"conditions", all_of(conditions_, pass.instant())}}));
    }

    Operator* left_;
    Operator* right_;
    Conditions conditions_;
    Pass::Unmatched unmatched_;
};

} // namespace

Operator* inner_join(Operator* left, Operator* right, const Conditions& conditions) {
    return pg::make<TwoWayJoin>(left, right, conditions, Pass::Unmatched::dropped);
}

Operator* left_join(Operator* left, Operator* right, const Conditions& conditions) {
    return pg::make<TwoWayJoin>(left, right, conditions, Pass::Unmatched::kept);
}

} // namespace cdc::transform::algebra
