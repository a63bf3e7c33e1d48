#include "transform/algebra/group_builder.hpp"

#include "pg/memory.hpp"
#include "transform/algebra/group_totals.hpp"
#include "transform/query/images.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::transform::algebra {
namespace {

// Whether a table can have the running totals: a row must fit a page once its long values are moved out of it.
bool can_be_stored(const Groups& groups) {
    constexpr std::size_t most_bytes = 7800;
    constexpr std::size_t moved_bytes = 24;
    std::size_t bytes = 0;
    for (const pg::Column& column : TotalsLayout(groups).columns) {
        const int length = get_typlen(column.type.type);
        bytes += length > 0 ? MAXALIGN(length) : moved_bytes;
        if (get_typtype(column.type.type) == TYPTYPE_PSEUDO) {
            return false;
        }
    }
    return bytes <= most_bytes;
}

} // namespace

GroupBuilder::GroupBuilder(Builder& builder, Rows& rows, const Vector<const Term*>& key, const char* title)
    : builder_(builder), rows_(rows), arguments_(builder, rows), derived_(builder, rows) {
    groups_.title = title;
    add({.result = {}, .call = (Phrase() << "count(*)").as({INT8OID}), .kind = Aggregate::Kind::count});
    for (const Term* term : key) {
        pg::require_orderable(term->type.type);
        const Attribute part = arguments_.add(term);
        if (!contains(groups_.key, part)) {
            groups_.key.push_back(part);
        }
        key_attributes_.push_back(term_of(part));
        key_values_.push_back(shown_value(part));
    }
}

// Of values that are equal without being alike, such as 1.0 and 1.00, a group shows the one whose text sorts first.
const Term* GroupBuilder::shown_value(const Attribute& part) {
    if (has_one_image(part.type) || get_typtype(part.type.type) == TYPTYPE_PSEUDO) {
        return term_of(part);
    }
    const Term* as_text = (Phrase() << part << "::text COLLATE \"C\"").as({TEXTOID, -1, C_COLLATION_OID});
    const Term* first = (Phrase() << result(outermost(as_text, false)) << " COLLATE \"default\"").as(text_type);
    Term* value = (Phrase() << first << "::" << part.type.declaration()).as(part.type);
    value->equal_attribute = term_of(part);
    return value;
}

std::size_t GroupBuilder::add(Aggregate aggregate) {
    const auto is_same = [&](const Aggregate& each) {
        return each.call->at({}).text() == aggregate.call->at({}).text();
    };
    const auto found = std::ranges::find_if(groups_.aggregates, is_same);
    if (found != groups_.aggregates.end()) {
        return found - groups_.aggregates.begin();
    }
    aggregate.result = builder_.attribute(aggregate.call->type, aggregate.call->label(), builder_.is_careful);
    groups_.aggregates.push_back(aggregate);
    return groups_.aggregates.size() - 1;
}

std::size_t GroupBuilder::count_of(const Attribute& value) {
    return add({.result = {},
                .call = (Phrase() << "count(" << value << ")").as({INT8OID}),
                .kind = Aggregate::Kind::count,
                .argument = value});
}

// For values that are mostly the same throughout a group, and then all count as ties.
std::size_t GroupBuilder::outermost(const Term* value, bool is_greatest) {
    const Attribute own = derived_.add(value);
    const TypeCacheEntry* order = lookup_type_cache(own.type.type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    Phrase ties;
    ties << "CASE WHEN min(" << own << ") < max(" << own << ") THEN 1 ELSE count(" << own << ") END";
    return add({.result = {},
                .call = (Phrase() << (is_greatest ? Sql("max(") : Sql("min(")) << own << ")").as(own.type),
                .kind = Aggregate::Kind::extreme,
                .argument = own,
                .precedes = is_greatest ? order->gt_opr : order->lt_opr,
                .least_ties = ties.as({INT8OID})});
}

const Term* GroupBuilder::count(const Term* value) {
    return result(count_of(arguments_.add(value)));
}

const Term* GroupBuilder::sum(const Term* value) {
    const Attribute own = arguments_.add(value);
    const pg::ColumnType type = own.type.base();
    const bool is_small = type.type == INT2OID || type.type == INT4OID;
    const std::size_t count = count_of(own);
    const std::size_t index =
        add({.result = {},
             .call = (Phrase() << "sum(" << own << ")").as({Oid(is_small ? INT8OID : NUMERICOID)}),
             .kind = Aggregate::Kind::sum,
             .argument = own,
             .count = count});
    // A sum keeps the scale of a value that is taken out of it, so the group is read again when its largest scale goes.
    if (!has_one_image(type)) {
        outermost(scales_.try_emplace(own, (Phrase() << "scale(" << own << ")").as({INT4OID})).first->second, true);
    }
    return result(index);
}

// The server's own averages end in this division.
const Term* GroupBuilder::average(const Term* value) {
    const Term* total = sum(value);
    return (Phrase() << total << "::numeric / " << count(value) << "::numeric").as({NUMERICOID});
}

const Term* GroupBuilder::extreme(const Term* call, const Term* its_argument, Oid precedes) {
    return result(add({.result = {},
                       .call = call,
                       .kind = Aggregate::Kind::extreme,
                       .argument = its_argument->attribute,
                       .precedes = precedes,
                       .least_ties = (Phrase() << "least(count(" << its_argument << "), 1)").as({INT8OID})}));
}

const Term* GroupBuilder::other(const Term* call) {
    return result(add({.result = {}, .call = call}));
}

void GroupBuilder::finish(Vector<Grouping*>* running) {
    arguments_.finish();
    derived_.finish();
    if (rows_.failure) {
        groups_.row_failure = rows_.failure;
        groups_.failure = {builder_.attribute(text_type, "failure"),
                           (Phrase() << "min(" << *rows_.failure << ")").as(text_type)};
    }
    const bool runs = running != nullptr && groups_.can_run() && can_be_stored(groups_);
    groups_.totals = runs ? std::optional(running->size()) : std::nullopt;
    auto* grouping = pg::make<Grouping>(rows_.source, groups_);
    if (runs) {
        running->push_back(grouping);
    }
    rows_ = {grouping, groups_.failure ? std::optional(groups_.failure->attribute) : std::nullopt};
}

} // namespace cdc::transform::algebra
