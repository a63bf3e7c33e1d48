#include "transform/algebra/term.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "transform/algebra/operator.hpp"

extern "C" {
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "utils/catcache.h"
}

namespace cdc::transform::algebra {
namespace {

// The expression of a subquery's column stands wherever that column is used, so nested subqueries can multiply it.
constexpr int64 largest_term = 100000;

// The largest parts of a term that have subqueries and can't fail.
void add_safe_subqueries(const Term* term, Vector<const Term*>& found) {
    check_stack_depth();
    if (!term->can_fail && !term->subqueries.empty() && term->subquery == nullptr) {
        found.push_back(term);
        return;
    }
    for (const Term* part : term->parts) {
        add_safe_subqueries(part, found);
    }
}

// cdc.failure_of() runs the term as a statement of its own, once for each row. Its parameters are the instant, the
// attributes, and the subqueries that needn't be run there.
Sql failure_at(const Term& term, const Instant& instant) {
    Vector<Sql> arguments{instant.time};
    const auto parameter = [&](const Term* value) {
        arguments.push_back("(" + value->at(instant) + ")");
        return sql("${n}::{type}", {{"n", arguments.size()}, {"type", value->type.declaration()}});
    };
    const Sql attributes =
        join_each(term.reads, [&](const Attribute& each) { return parameter(term_of(each)) + " AS " + each.name(); });
    Vector<const Term*> subqueries;
    add_safe_subqueries(&term, subqueries);
    Map<const Term*, Sql> known;
    for (const Term* each : subqueries) {
        known.emplace(each, parameter(each));
    }
    const Sql statement = sql("SELECT {term} FROM (SELECT {attributes}) hdr__r",
                              {{"term", term.at({"$1", nullptr, &known})}, {"attributes", attributes}});
    return sql("cdc.failure_of({statement}, {arguments})",
               {{"statement", Literal{statement.text()}}, {"arguments", join(arguments)}});
}

// The strategy of an operator in a B-tree ordering; InvalidStrategy if it is in none.
StrategyNumber strategy_of(Oid id) {
    CatCList* uses = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(id));
    StrategyNumber strategy = InvalidStrategy;
    for (int i = 0; i < uses->n_members; ++i) {
        const auto* use = reinterpret_cast<Form_pg_amop>(GETSTRUCT(&uses->members[i]->tuple));
        strategy = use->amopmethod == BTREE_AM_OID ? use->amopstrategy : strategy;
    }
    ReleaseSysCacheList(uses);
    return strategy;
}

} // namespace

Attributes operator|(Attributes a, const Attributes& b) {
    a.insert(b.begin(), b.end());
    return a;
}

Attributes operator&(const Attributes& a, const Attributes& b) {
    Attributes both;
    std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::inserter(both, both.end()));
    return both;
}

Attributes operator-(const Attributes& a, const Attributes& b) {
    Attributes rest;
    std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::inserter(rest, rest.end()));
    return rest;
}

Sql names_of(const Attributes& attributes, const Sql& more) {
    const Sql names = join_each(attributes, [](const Attribute& attribute) { return attribute.name(); });
    return names.empty() || more.empty() ? names + more : names + ", " + more;
}

String labels_of(const Vector<Attribute>& attributes) {
    Strings labels;
    for (const Attribute& attribute : attributes) {
        labels.emplace_back(attribute.label);
    }
    return join(labels);
}

Sql Term::at(const Instant& instant) const {
    check_stack_depth();
    if (instant.known != nullptr && instant.known->contains(this)) {
        return instant.known->at(this);
    }
    if (subquery != nullptr) {
        const Sql rows = subquery->rows->rows_at(instant);
        return subquery->output ? "SELECT " + subquery->output->name() + " FROM (" + rows + ") hdr__q" : rows;
    }
    if (failure_of != nullptr) {
        return failure_at(*failure_of, instant);
    }
    Sql result = texts.front();
    for (std::size_t i = 0; i < parts.size(); ++i) {
        result += parts[i]->is_attribute() ? parts[i]->at(instant) : Sql("(") + parts[i]->at(instant) + ")";
        result += texts[i + 1];
    }
    return result;
}

String Term::label() const {
    check_stack_depth();
    if (own_label != nullptr) {
        return own_label;
    }
    if (attribute || subquery != nullptr || failure_of != nullptr) {
        return attribute ? attribute->label : "SELECT ...";
    }
    String result = texts.front().text();
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const String part = parts[i]->label();
        const bool is_whole = parts[i]->attribute || parts[i]->is_constant() || part.front() == '(';
        result += is_whole ? part : text("({})", part);
        result += texts[i + 1].text();
    }
    return result;
}

Phrase& Phrase::operator<<(const Sql& text) {
    texts_.back() += text;
    return *this;
}

Phrase& Phrase::operator<<(const Term* part) {
    parts_.push_back(part);
    texts_.emplace_back();
    return *this;
}

Phrase& Phrase::operator<<(const Attribute& attribute) {
    return *this << term_of(attribute);
}

Phrase& Phrase::list(const Vector<const Term*>& parts, const Sql& separator) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
        *this << (i == 0 ? Sql() : separator) << parts[i];
    }
    return *this;
}

Term* Phrase::as(const pg::ColumnType& type) const {
    Term* term = pg::make<Term>(Term{.type = type, .texts = texts_, .parts = parts_});
    for (const Term* part : parts_) {
        term->reads.insert(part->reads.begin(), part->reads.end());
        std::copy_if(part->subqueries.begin(), part->subqueries.end(), std::back_inserter(term->subqueries),
                     [&](const Subquery* subquery) { return !contains(term->subqueries, subquery); });
        term->can_fail |= part->can_fail;
        term->size += part->size;
    }
    if (term->size > largest_term) {
        pg::fail(ERRCODE_STATEMENT_TOO_COMPLEX, text("an expression of the query has over {} parts", largest_term),
                 {.detail = "The columns of its subqueries are counted wherever they are used.",
                  .hint = "Make a subquery a transform of its own."});
    }
    return term;
}

const Term* term_of(const Attribute& attribute) {
    return pg::make<Term>(
        Term{.type = attribute.type, .texts = {attribute.name()}, .attribute = attribute, .reads = {attribute}});
}

const Term* term_of(const Subquery& subquery) {
    return pg::make<Term>(Term{.type = {},
                               .subquery = &subquery,
                               .reads = subquery.rows->outer,
                               .subqueries = {&subquery},
                               .can_fail = subquery.rows->can_fail,
                               .size = subquery.rows->size});
}

const Term* failure_of(const Term* term) {
    return pg::make<Term>(Term{.type = text_type,
                               .failure_of = term,
                               .reads = term->reads,
                               .subqueries = term->subqueries,
                               .size = term->size});
}

bool is_comparison(Oid id) {
    return strategy_of(id) != InvalidStrategy;
}

Condition compare(const Term* left, Oid comparison, const Term* right) {
    const StrategyNumber strategy = strategy_of(comparison);
    // The orderings of records by their images do tell equal values apart.
    if (strategy == InvalidStrategy || type_is_rowtype(left->type.type)) {
        Term* test = (Phrase() << left << " " << pg::operator_name(comparison) << " " << right).as_boolean();
        test->can_fail = true;
        return {test};
    }
    left = left->equal_attribute != nullptr ? left->equal_attribute : left;
    right = right->equal_attribute != nullptr ? right->equal_attribute : right;
    return {(Phrase() << left << " " << pg::operator_name(comparison) << " " << right).as_boolean(), left, right,
            comparison, strategy == BTEqualStrategyNumber};
}

Attributes reads_of(const Conditions& conditions) {
    Attributes reads;
    for (const Condition& condition : conditions) {
        reads.insert(condition.test->reads.begin(), condition.test->reads.end());
    }
    return reads;
}

Sql all_of(const Conditions& conditions, const Instant& instant) {
    const auto test = [&](const Condition& condition) { return Sql("(") + condition.test->at(instant) + ")"; };
    return conditions.empty() ? Sql("true") : join_each(conditions, test, " AND ");
}

String label_of(const Conditions& conditions) {
    Strings labels;
    for (const Condition& each : conditions) {
        labels.push_back(each.left == nullptr
                             ? each.test->label()
                             : text("{} {} {}", each.left->label(), get_opname(each.comparison), each.right->label()));
    }
    return join(labels, " AND ");
}

Sql is_null(const Sql& value) {
    return value + " IS NOT DISTINCT FROM NULL";
}

} // namespace cdc::transform::algebra
