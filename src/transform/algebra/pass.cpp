#include "transform/algebra/pass.hpp"

#include "model/base/cells.hpp"
#include "pg/memory.hpp"

namespace cdc::transform::algebra {
namespace {

Vector<pg::Column> spool_columns(const Attributes& attributes) {
    Vector<pg::Column> columns;
    for (const Attribute& attribute : attributes) {
        columns.push_back({.name = attribute.column_name(), .type = attribute.type});
    }
    columns.push_back({.name = "hdr__time", .type = {TIMESTAMPTZOID}});
    columns.push_back({.name = "hdr__at", .type = {TIMESTAMPTZOID}});
    return columns;
}

// Arrays take two NULLs for equal, and can still be hashed.
Sql same_identity(const Operator& source, const Attribute& part) {
    const char* pattern = source.not_null.contains(part) ? "hdr__t.{name} {equals} hdr__d.{name}"
                          : type_is_array_domain(part.type.type) || get_array_type(part.type.type) == InvalidOid
                              ? "(hdr__t.{name} {equals} hdr__d.{name} OR num_nulls(hdr__t.{name}, hdr__d.{name}) = 2)"
                              : "ARRAY[hdr__t.{name}] = ARRAY[hdr__d.{name}]";
    return sql(pattern, {{"name", part.name()}, {"equals", pg::equality_operator(part.type.type)}});
}

} // namespace

Spool::Spool(const Attributes& its_attributes, String its_name)
    : attributes(its_attributes), name(std::move(its_name)), rows(spool_columns(its_attributes)) {}

Pass::~Pass() {
    for (Spool* each : spools_) {
        each->~Spool();
    }
}

std::optional<Sql> Pass::changes(const Operator* source) {
    check_stack_depth();
    if (!changes_.contains(source)) {
        std::optional<Sql> found = source->changes(*this);
        changes_.emplace(source, std::move(found));
    }
    return changes_.at(source);
}

const Spool* Pass::spooled_changes(const Operator* source) {
    if (!spooled_.contains(source)) {
        const std::optional<Sql> select = changes(source);
        const auto is_whole = [&](const Spool* each) {
            return each->attributes == source->wanted && each->select().text() == select->text();
        };
        const auto existing = select ? std::ranges::find_if(spools_, is_whole) : spools_.end();
        const Spool* rows = existing != spools_.end() ? *existing : select ? spool(source->wanted, *select) : nullptr;
        spooled_.emplace(source, rows);
        changes_.at(source) = rows != nullptr ? std::optional(rows->select()) : std::nullopt;
    }
    return spooled_.at(source);
}

Spool& Pass::new_spool(const Attributes& attributes) {
    Spool* made = spools_.emplace_back(pg::make<Spool>(attributes, text("hdr__spool_{}", spools_.size())));
    tables_.push_back(made->rows.as_table(made->name.c_str()).rows);
    return *made;
}

pg::QueryOptions Pass::options() const {
    for (std::size_t i = 0; i < spools_.size(); ++i) {
        tables_[i]->md.enrtuples = static_cast<double>(spools_[i]->rows.size());
    }
    return {.see = pg::See::active, .more_rows = {tables_.data(), tables_.size()}};
}

const Spool* Pass::spool(const Attributes& attributes, const Sql& select) {
    Spool& made = new_spool(attributes);
    Vector<Sql> values;
    for (const Attribute& attribute : attributes) {
        values.push_back(model::cast_to(attribute.name(), attribute.type));
    }
    values.emplace_back(change_times);
    made.rows.add_all(sql("SELECT {values} FROM ({rows}) hdr__d", {{"values", join(values)}, {"rows", select}}),
                      options());
    return made.rows.size() > 0 ? &made : nullptr;
}

std::optional<Sql> Pass::probe(const Attributes& attributes, const Sql& select) {
    return run_without("enable_bitmapscan", attributes, select);
}

std::optional<Sql> Pass::run_without(const char* planner_method, const Attributes& attributes, const Sql& select) {
    const pg::LocalSettings settings;
    settings.set(planner_method, "off");
    const Spool* rows = spool(attributes, select);
    return rows != nullptr ? std::optional(rows->select()) : std::nullopt;
}

// Whether one join for each instant is cheaper than a search for each row. Each such join reads all the spooled rows.
bool Pass::is_bulk(const Spool& rows, const Operator* target, const Conditions& conditions) const {
    struct Limits {
        int64 rows_an_instant;
        int64 instants;
    };
    constexpr Limits with_index{1000, 20};
    constexpr Limits without_index{4, 1000};
    if (rows.rows.size() < without_index.rows_an_instant) {
        return false;
    }
    const bool is_served = target->serves(lookup_by(nullptr, target, conditions).search);
    const Limits limits = is_served ? with_index : without_index;
    if (is_served && (!target->is_flat || rows.rows.size() < limits.rows_an_instant)) {
        return false;
    }
    Set<TimestampTz> instants;
    rows.rows.rewind();
    for (TupleTableSlot* row = nullptr;
         std::ssize(instants) <= limits.instants && (row = rows.rows.next()) != nullptr;) {
        instants.insert(pg::Row(row).get<int64>(static_cast<int>(rows.attributes.size()) + 1));
    }
    rows.rows.rewind();
    return std::ssize(instants) <= std::min(limits.instants, rows.rows.size() / limits.rows_an_instant);
}

// OFFSET keeps a subquery from being merged, so that the conditions reach the target's indexes through its groups. CASE
// has the planner expect many rows of an instant.
Sql Pass::match(const Spool& rows, const Operator* target, const Conditions& conditions, const Attributes& attributes,
                Unmatched unmatched) {
    const bool by_instant = is_bulk(rows, target, conditions);
    const Instant at = by_instant ? instant("hdr__i.hdr__instant") : instant();
    Sql select = sql(by_instant ? R"(
        SELECT hdr__m.* FROM (SELECT DISTINCT hdr__at AS hdr__instant FROM {rows}) hdr__i, LATERAL (
            SELECT {attributes} FROM {rows} hdr__d {side} JOIN ({target}) hdr__r ON {conditions}
            WHERE CASE WHEN hdr__d.hdr__at = hdr__i.hdr__instant THEN true END OFFSET 0) hdr__m)"
                                : R"(
        SELECT {attributes} FROM {rows} hdr__d
        {side} JOIN LATERAL (SELECT * FROM ({target}) hdr__r WHERE {conditions} OFFSET 0) hdr__r ON true)",
                     {{"attributes", names_of(attributes, change_times)},
                      {"rows", rows.table()},
                      {"side", unmatched == Unmatched::kept ? Sql("LEFT") : Sql()},
                      {"target", target->rows_at(at)},
                      {"conditions", all_of(conditions, at)}});
    // The planner has no statistics of either side, and would search an index even for a good part of all its keys.
    constexpr double rows_worth_a_search = 10;
    if (by_instant && static_cast<double>(rows.rows.size()) * rows_worth_a_search > target->input_rows) {
        const std::optional<Sql> joined = run_without("enable_nestloop", attributes, select);
        return joined ? *joined : new_spool(attributes).select();
    }
    return select;
}

Sql Pass::untouched(const Sql& rows, const Operator* source) {
    const Spool* touched = spooled_changes(source);
    if (touched == nullptr) {
        return rows;
    }
    return sql("SELECT * FROM ({rows}) hdr__d WHERE NOT EXISTS (SELECT FROM {touched} hdr__t WHERE {same})",
               {{"rows", rows}, {"touched", touched->table()}, {"same", same_change(*source)}});
}

Sql same_change(const Operator& source) {
    Vector<Sql> same{"hdr__t.hdr__time = hdr__d.hdr__time"};
    for (const Attribute& part : source.identity) {
        same.push_back(same_identity(source, part));
    }
    return join(same, " AND ");
}

Sql at_both_instants(const Sql& rows, const Attributes& attributes) {
    return sql(
        "SELECT {attributes} FROM ({rows}) hdr__d, (VALUES (interval '0'), ('1 microsecond')) hdr__s (hdr__earlier)",
        {{"attributes", names_of(attributes, "hdr__time, hdr__time - hdr__earlier AS hdr__at")}, {"rows", rows}});
}

std::optional<Sql> union_of(const Vector<Sql>& branches) {
    const auto enclosed = [](const Sql& branch) { return "(" + branch + ")"; };
    if (branches.empty()) {
        return std::nullopt;
    }
    return branches.size() == 1 ? branches.front() : join_each(branches, enclosed, " UNION ALL ");
}

} // namespace cdc::transform::algebra
