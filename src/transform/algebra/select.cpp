// Conditions and expressions, with their subqueries.
//
// A row is evaluated again if it has changed itself, or if one of its subqueries may give something else. A subquery's
// **causes** are its largest parts that can tell their own changes, each with the conditions that tie it to the row.
#include "model/base/cells.hpp"
#include "pg/memory.hpp"
#include "transform/algebra/operators.hpp"
#include "transform/algebra/pass.hpp"
#include "transform/query/images.hpp"

namespace cdc::transform::algebra {
namespace {

struct Cause {
    const Operator* source;
    Conditions conditions;
};

class Selection final : public Operator {
public:
    Selection(Operator* operand, const Conditions& conditions, const Vector<Computed>& computed)
        : Operator({operand}), operand_(operand), conditions_(conditions), computed_(computed) {
        use(conditions);
        for (const auto& [attribute, term] : computed) {
            use(term);
            available.insert(attribute);
        }
    }

    Sql rows_at(const Instant& instant) const override { return over(operand_->rows_at(instant), "hdr__r", instant); }

    std::optional<Sql> changes(Pass& pass) const override {
        if (subqueries.empty()) {
            const std::optional<Sql> rows = pass.changes(operand_);
            return rows ? std::optional(over(*rows, "hdr__d", pass.instant(), change_times)) : std::nullopt;
        }
        Vector<Sql> reached;
        for (const Cause& cause : causes(pass.is_careful)) {
            if (const Spool* rows = distinct_changes(pass, cause)) {
                reached.push_back(pass.match(*rows, operand_, cause.conditions, operand_->wanted));
            }
        }
        Vector<Sql> rows;
        if (!reached.empty()) {
            const Sql once = sql("SELECT DISTINCT ON ({identity}) * FROM ({rows}) hdr__d",
                                 {{"identity", names_of(operand_->identity, "hdr__time")},
                                  {"rows", pass.untouched(*union_of(reached), operand_)}});
            rows.push_back(at_both_instants(once, operand_->wanted));
        }
        if (const Spool* changed = pass.spooled_changes(operand_)) {
            rows.push_back(changed->select());
        }
        if (rows.empty()) {
            return std::nullopt;
        }
        const auto is_same_for_all = [](const Subquery* subquery) { return subquery->rows->outer.empty(); };
        return pass.probe(wanted, std::ranges::any_of(subqueries, is_same_for_all)
                                      ? instant_by_instant(*union_of(rows), pass)
                                      : over(*union_of(rows), "hdr__d", pass.instant(), change_times));
    }

    bool serves(const Search& search) const override {
        Search beneath = search.within(operand_->available);
        for (const auto& [attribute, term] : computed_) {
            const Term* same = term->equal_attribute != nullptr ? term->equal_attribute : term;
            if (same->attribute && operand_->available.contains(*same->attribute)) {
                if (search.equal.contains(attribute)) {
                    beneath.equal.insert(*same->attribute);
                } else if (search.range == attribute) {
                    beneath.range = same->attribute;
                }
            }
        }
        return operand_->serves(beneath);
    }

    Vector<Lookup> lookups() const override {
        Vector<Lookup> all;
        for (const Cause& cause : causes(false)) {
            all.push_back(lookup_by(cause.source, operand_, cause.conditions));
            // Where the row's own value is NULL, any one row of the subquery decides.
            if (std::ranges::none_of(cause.conditions, &Condition::null_value)) {
                all.push_back(lookup_by(operand_, cause.source, cause.conditions));
            }
        }
        return all;
    }

    Conditions narrow(std::size_t /*operand*/, const Conditions& conditions) const override {
        Conditions all = conditions_;
        all.insert(all.end(), conditions.begin(), conditions.end());
        return all;
    }

    String title() const override {
        return !conditions_.empty() ? text("condition {}", label_of(conditions_))
                                    : String(subqueries.empty() ? "" : "subquery");
    }

    String maintenance() const override {
        return subqueries.empty()
                   ? "it is tested on the changed rows alone"
                   : "it is run again for each changed row, and for the rows that a change within it matches";
    }

private:
    Attributes needs() const override {
        Attributes needed = reads_of(conditions_);
        for (const auto& [attribute, term] : computed_) {
            // What ties a subquery to the row is needed even if its value isn't.
            if (wanted.contains(attribute) || !term->subqueries.empty()) {
                needed = needed | term->reads;
            }
        }
        return needed;
    }

    Sql over(const Sql& rows, const Sql& alias, const Instant& instant, const Sql& more = {}) const {
        Vector<Sql> values;
        for (const Attribute& attribute : wanted) {
            const auto found = std::ranges::find(computed_, attribute, &Computed::attribute);
            values.push_back(found == computed_.end() ? attribute.name()
                                                      : found->term->at(instant) + " AS " + attribute.name());
        }
        if (!more.empty()) {
            values.push_back(more);
        }
        return sql(
            "SELECT {values} FROM ({rows}) {alias} WHERE {conditions}",
            {{"values", join(values)}, {"rows", rows}, {"alias", alias}, {"conditions", all_of(conditions_, instant)}});
    }

    // Packs the rows of each instant into arrays of a bounded size, so that a subquery which doesn't depend on the row
    // is run once for each array.
    Sql instant_by_instant(const Sql& rows, const Pass& pass) const {
        Vector<Sql> values;
        Vector<Sql> columns;
        for (const Attribute& attribute : operand_->wanted) {
            values.push_back(model::cast_to(attribute.name(), attribute.type));
            columns.push_back(attribute.name() + " " +
                              pg::ColumnType{attribute.type.type, -1, attribute.type.collation}.declaration());
        }
        values.emplace_back(change_times);
        columns.emplace_back("hdr__time timestamptz, hdr__at timestamptz");
        const Sql unpacked = "SELECT * FROM unnest(hdr__i.hdr__rows) hdr__u (" + join(columns) + ")";
        return sql(R"(
            SELECT hdr__m.* FROM (
                SELECT hdr__at AS hdr__instant, array_agg(ROW({values})) AS hdr__rows
                FROM (SELECT *, row_number() OVER (ORDER BY hdr__at) / 20000 AS hdr__part FROM ({rows}) hdr__d) hdr__d
                GROUP BY hdr__at, hdr__part) hdr__i,
                LATERAL ({selection} OFFSET 0) hdr__m)",
                   {{"values", join(values)},
                    {"rows", rows},
                    {"selection", over(unpacked, "hdr__d", pass.instant("hdr__i.hdr__instant"), change_times)}});
    }

    Vector<Cause> causes(bool is_careful) const {
        Vector<Cause> found;
        for (const Subquery* subquery : subqueries) {
            add_causes(subquery->rows, {}, is_careful, found);
        }
        return found;
    }

    // Leaving a condition out only reaches more rows.
    void add_causes(const Operator* part, const Conditions& conditions, bool is_careful, Vector<Cause>& found) const {
        check_stack_depth();
        if (part->is_kept() && !(is_careful && part->can_fail)) {
            const Attributes known = part->wanted | operand_->wanted;
            Cause& cause = found.emplace_back(Cause{part, {}});
            std::copy_if(conditions.begin(), conditions.end(), std::back_inserter(cause.conditions),
                         [&](const Condition& each) {
                             return is_within(each.test->reads, known) && each.test->subqueries.empty() &&
                                    !(is_careful && each.test->can_fail);
                         });
            return;
        }
        for (std::size_t i = 0; i < part->operands.size(); ++i) {
            add_causes(part->operands[i], part->narrow(i, conditions), is_careful, found);
        }
        for (const Subquery* subquery : part->subqueries) {
            add_causes(subquery->rows, {}, is_careful, found);
        }
    }

    // Changes that the conditions can't tell apart reach the same rows.
    static const Spool* distinct_changes(Pass& pass, const Cause& cause) {
        const Spool* rows = pass.spooled_changes(cause.source);
        const Attributes read = reads_of(cause.conditions) & cause.source->wanted;
        const auto is_plain = [&](const Term* side) {
            return side != nullptr && ((side->reads & read).empty() || side->is_attribute() ||
                                       (side->attribute && has_one_image(side->attribute->type)));
        };
        const auto merges = [&](const Condition& each) {
            return (each.test->reads & read).empty() || (is_plain(each.left) && is_plain(each.right));
        };
        if (rows == nullptr || !std::ranges::all_of(cause.conditions, merges)) {
            return rows;
        }
        return pass.spool(read, "SELECT DISTINCT " + names_of(read, change_times) + " FROM " + rows->table());
    }

    Operator* operand_;
    Conditions conditions_;
    Vector<Computed> computed_;
};

} // namespace

Operator* select(Operator* operand, const Conditions& conditions, const Vector<Computed>& computed) {
    return conditions.empty() && computed.empty() ? operand : pg::make<Selection>(operand, conditions, computed);
}

} // namespace cdc::transform::algebra
