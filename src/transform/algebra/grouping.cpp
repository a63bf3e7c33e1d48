#include "transform/algebra/grouping.hpp"

#include "transform/algebra/partitions.hpp"
#include "transform/algebra/running_totals.hpp"

namespace cdc::transform::algebra {

Grouping::Grouping(Operator* its_operand, Groups its_groups)
    : Operator({its_operand}), operand(its_operand), groups(std::move(its_groups)) {
    available = identity = set_of(groups.key);
    not_null = not_null & identity;
    for (const Aggregate& each : groups.aggregates) {
        use(each.call);
        available.insert(each.result);
    }
    if (groups.failure) {
        available.insert(groups.failure->attribute);
    }
    is_flat = false;
    has_partitions = true;
}

Attributes Grouping::needs() const {
    Attributes needed = groups.failure ? groups.failure->term->reads : Attributes();
    for (const Aggregate& each : groups.aggregates) {
        needed = groups.totals || wanted.contains(each.result) ? needed | each.call->reads : needed;
    }
    return needed;
}

Vector<Sql> Grouping::wanted_values(const Instant& instant) const {
    Vector<Sql> values;
    for (const Attribute& attribute : wanted) {
        const auto found = std::ranges::find(groups.aggregates, attribute, &Aggregate::result);
        const Term* call = found != groups.aggregates.end() ? found->call
                           : identity.contains(attribute)   ? term_of(attribute)
                                                            : groups.failure->term;
        values.push_back(call->at(instant) + " AS " + attribute.name());
    }
    return values;
}

Sql Grouping::aggregate(const Sql& rows, const Vector<Sql>& values, const Sql& times) const {
    const Sql key = names_of(identity, times);
    return sql("SELECT {values} FROM ({rows}) hdr__r GROUP BY {key}",
               {{"values", values.empty() ? Sql("count(*)") : join(values)},
                {"rows", rows},
                {"key", key.empty() ? Sql("()") : key}});
}

Sql Grouping::rows_at(const Instant& instant) const {
    const Oid table = groups.totals && instant.totals != nullptr ? instant.totals->at(*groups.totals) : InvalidOid;
    return table != InvalidOid ? rows_of_totals(*this, table)
                               : aggregate(operand->rows_at(instant), wanted_values(instant));
}

std::optional<Sql> Grouping::changes(Pass& pass) const {
    if (groups.totals) {
        std::optional<Sql> rows = advance_totals(*this, pass);
        if (!rows) {
            pass.note_standing(*groups.totals);
        }
        return rows;
    }
    // Without a key there is a row even if there is nothing to aggregate.
    if (groups.key.empty()) {
        const Spool* changed = pass.spooled_changes(operand);
        if (changed == nullptr) {
            return std::nullopt;
        }
        const Sql instants = at_both_instants("SELECT DISTINCT hdr__time FROM " + changed->table(), {});
        return without_unchanged(pass.match(*pass.spool({}, instants), this, {}, wanted), *this);
    }
    const std::optional<Sql> rows = touched_partitions(pass, operand, groups.key);
    Vector<Sql> values = wanted_values(pass.instant());
    values.emplace_back(change_times);
    return rows ? std::optional(without_unchanged(aggregate(*rows, values, change_times), *this)) : std::nullopt;
}

bool Grouping::serves(const Search& search) const {
    return operand->serves(search.within(identity));
}

bool Grouping::has_extremes() const {
    return std::ranges::any_of(groups.aggregates,
                               [](const Aggregate& each) { return each.kind == Aggregate::Kind::extreme; });
}

Vector<Lookup> Grouping::lookups() const {
    if (!is_kept() || (groups.totals && !has_extremes())) {
        return {};
    }
    return {{operand, operand, {identity}}};
}

String Grouping::title() const {
    return groups.key.empty() ? String("aggregates of all rows") : text("{} {}", groups.title, labels_of(groups.key));
}

String Grouping::maintenance() const {
    if (groups.totals) {
        return has_extremes()
                   ? "running totals are kept, and a group is read again when it loses its least or greatest "
                     "value, or its longest fraction"
                   : "running totals are kept, so the size of a group doesn't matter";
    }
    const auto other = std::ranges::find(groups.aggregates, Aggregate::Kind::other, &Aggregate::kind);
    return text("a changed group is computed again{}, so large ones are expensive",
                other != groups.aggregates.end() ? text(" for {}", other->result.label) : String());
}

} // namespace cdc::transform::algebra
