#include "transform/algebra/builder.hpp"

#include "pg/memory.hpp"

namespace cdc::transform::algebra {
namespace {

// Removes from a list the conditions that meet a test, and returns them.
Conditions take_from(Conditions& conditions, FunctionRef<bool(const Condition&)> test) {
    const auto rest = std::stable_partition(conditions.begin(), conditions.end(), test);
    Conditions taken(conditions.begin(), rest);
    conditions.erase(conditions.begin(), rest);
    return taken;
}

Conditions take_within(Conditions& conditions, const Attributes& attributes) {
    return take_from(conditions, [&](const Condition& each) { return is_within(each.test->reads, attributes); });
}

// The conditions that depend on an enclosing query go last, so that the rest can tell its own changes.
Operator* select_where(Operator* source, Conditions conditions) {
    const Conditions own = take_within(conditions, source->available);
    return select(select(source, own, {}), conditions, {});
}

Vector<const Term*> failures_of(const Vector<Rows>& all) {
    Attributes attributes;
    for (const Rows& rows : all) {
        if (rows.failure) {
            attributes.insert(*rows.failure);
        }
    }
    Vector<const Term*> failures;
    for (const Attribute& attribute : attributes) {
        failures.push_back(term_of(attribute));
    }
    return failures;
}

const Term* first_of(const Vector<const Term*>& failures) {
    return ((Phrase() << "coalesce(").list(failures) << ")").as(text_type);
}

const Term* guarded(const Term* term, const Term* failure, const Sql& otherwise) {
    Term* safe = (Phrase() << "CASE WHEN " << failure << " IS NULL THEN " << term << " ELSE " << otherwise << " END")
                     .as(term->type);
    safe->can_fail = false;
    return safe;
}

// A comparison of a value of each side, with the left side's first.
std::optional<std::pair<const Term*, const Term*>> sides_of(const Condition& condition, const Rows& left,
                                                            const Rows& right) {
    for (const auto& [a, b] : {std::pair{condition.left, condition.right}, {condition.right, condition.left}}) {
        if (a != nullptr && is_within(a->reads, left.source->available) &&
            is_within(b->reads, right.source->available)) {
            return std::pair{a, b};
        }
    }
    return std::nullopt;
}

} // namespace

// An attribute is NULL where a row lacks it, which a domain might refuse.
Attribute Builder::attribute(const pg::ColumnType& type, const String& label, bool is_doubtful) {
    return {++last_id_, type.base(), pstrdup(label.c_str()), is_doubtful};
}

bool Builder::is_risky(const Condition& condition) const {
    return is_careful && (condition.test->can_fail || condition.test->is_doubtful());
}

Rows Builder::with_failures(Operator* source, const Vector<const Term*>& failures) {
    if (failures.empty() || (failures.size() == 1 && failures.front()->is_attribute())) {
        return {source, failures.empty() ? std::nullopt : failures.front()->attribute};
    }
    const Attribute failure = attribute(text_type, "failure");
    return {select(source, {}, {{failure, first_of(failures)}}), failure};
}

void Builder::filter(Rows& rows, const Conditions& conditions) {
    Conditions safe = conditions;
    const Conditions risky = take_from(safe, [&](const Condition& each) { return is_risky(each); });
    rows.source = select_where(rows.source, safe);
    if (risky.empty()) {
        return;
    }
    Vector<const Term*> tests;
    for (const Condition& each : risky) {
        tests.push_back(each.test);
    }
    const Term* test = Phrase().list(tests, " AND ").as_boolean();
    Vector<const Term*> failures = failures_of({rows});
    failures.push_back(test->can_fail ? failure_of(test) : (Phrase() << "NULL::text").as(text_type));
    rows = with_failures(rows.source, failures);
    rows.source = select(rows.source, {{guarded(test, term_of(*rows.failure), "true")}}, {});
}

Rows Builder::unite(const Vector<Rows>& branches, const Attribute& number) {
    Vector<Operator*> sources;
    for (const Rows& branch : branches) {
        sources.push_back(branch.source);
    }
    return with_failures(union_all(sources, number), failures_of(branches));
}

// A risky condition is a comparison of a value of each side. A failed row that it can't match goes on alone.
Rows Builder::match(Rows left, Rows right, const Conditions& conditions, JoinType type) {
    Conditions safe;
    Projection of_left(*this, left);
    Projection of_right(*this, right);
    Attributes compared;
    for (const Condition& each : conditions) {
        if (!is_risky(each)) {
            safe.push_back(each);
            continue;
        }
        const auto [left_value, right_value] = *sides_of(each, left, right);
        const Term* a = term_of(of_left.add(left_value));
        const Term* b = term_of(of_right.add(right_value));
        safe.push_back(left_value == each.left ? compare(a, each.comparison, b) : compare(b, each.comparison, a));
        compared = compared | a->reads | b->reads;
    }
    of_left.finish();
    of_right.finish();
    Vector<Rows> branches{with_failures((type == JOIN_INNER ? inner_join : left_join)(left.source, right.source, safe),
                                        failures_of({left, right}))};
    for (const Rows* side : {&left, &right}) {
        if (side->failure && (side == &right || type == JOIN_INNER) &&
            std::ranges::any_of(compared & side->source->available, &Attribute::is_doubtful)) {
            const Condition has_failed{(Phrase() << *side->failure << " IS NOT NULL").as_boolean()};
            branches.push_back({select(side->source, {has_failed}, {}), side->failure});
        }
    }
    return branches.size() == 1 ? branches.front() : unite(branches, attribute({INT4OID}, "part"));
}

Rows Builder::without_match(Rows rows, const Rows& others, const Conditions& conditions) {
    Term* has_none = (Phrase() << "NOT " << exists(others.source, conditions)).as_boolean();
    has_none->own_label = "that a row has no match";
    filter(rows, {{has_none}});
    return rows;
}

// An outer join that the operator can't make is the pairs that match, with the rows that have no match.
Rows Builder::join(const Rows& left, Rows right, const Conditions& conditions, JoinType type) {
    Conditions on = conditions;
    if (type == JOIN_LEFT) {
        filter(right, take_within(on, right.source->available));
    }
    Conditions direct = on;
    const Conditions later = take_from(direct, [&](const Condition& each) {
        return !each.test->subqueries.empty() || (is_risky(each) && !sides_of(each, left, right));
    });
    const bool pads_left = type != JOIN_INNER && later.empty();
    Vector<Rows> branches{match(left, right, direct, pads_left ? JOIN_LEFT : JOIN_INNER)};
    filter(branches.front(), later);
    if (type != JOIN_INNER && !pads_left) {
        branches.push_back(without_match(left, right, on));
    }
    if (type == JOIN_FULL) {
        branches.push_back(without_match(right, left, on));
    }
    return branches.size() == 1 ? branches.front() : unite(branches, attribute({INT4OID}, "part"));
}

Rows Builder::join_all(Vector<Rows> parts, Conditions conditions) {
    for (Rows& part : parts) {
        filter(part, take_within(conditions, part.source->available));
    }
    Rows joined = parts.front();
    parts.erase(parts.begin());
    while (!parts.empty()) {
        const auto closeness = [&](const Rows& part) {
            const Attributes both = joined.source->available | part.source->available;
            int best = 0;
            for (const Condition& each : conditions) {
                best = std::max(best, is_within(each.test->reads, both) ? (each.is_equality ? 2 : 1) : 0);
            }
            return best;
        };
        const auto next = std::ranges::max_element(parts, {}, closeness);
        joined = join(joined, *next, take_within(conditions, joined.source->available | next->source->available),
                      JOIN_INNER);
        parts.erase(next);
    }
    filter(joined, conditions);
    return joined;
}

Attribute Projection::add(const Term* term) {
    if (term->is_attribute() && rows_.source->available.contains(*term->attribute)) {
        return *term->attribute;
    }
    if (!attributes_.contains(term)) {
        const Attribute made = builder_.attribute(term->type, term->label(),
                                                  builder_.is_careful && (term->can_fail || term->is_doubtful()));
        attributes_.emplace(term, made);
        add_as(made, term);
    }
    return attributes_.at(term);
}

void Projection::add_as(const Attribute& attribute, const Term* term) {
    if (builder_.is_careful && term->can_fail) {
        failures_.push_back(failure_of(term));
        term = guarded(term, failures_.back(), "NULL");
    }
    computed_.push_back({attribute, term});
}

void Projection::finish() {
    Vector<const Term*> failures = failures_of({rows_});
    failures.insert(failures.end(), failures_.begin(), failures_.end());
    rows_ = builder_.with_failures(select(rows_.source, {}, computed_), failures);
}

const Term* exists(Operator* source, const Conditions& conditions) {
    const auto* subquery = pg::make<Subquery>(Subquery{select_where(source, conditions)});
    return (Phrase() << "EXISTS " << term_of(*subquery)).as_boolean();
}

} // namespace cdc::transform::algebra
