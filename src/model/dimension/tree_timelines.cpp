#include "model/dimension/tree_timelines.hpp"

#include "model/base/conversion.hpp"
#include "model/base/foreign_code.hpp"

namespace cdc::model {
namespace {

// Whether a parent must be converted to be compared with a member that is a string. Other types either have no
// equality with the member's type, or have one that differs from the member's own.
bool needs_conversion(const pg::ColumnType& parent, const pg::ColumnType& member) {
    const auto is_string = [](Oid type) { return TypeCategory(type) == TYPCATEGORY_STRING; };
    return parent.type != member.type && is_string(member.type) && !(is_exact_text(member) && is_string(parent.type));
}

// The parent in a row of the source, in the form in which it is compared with members and indexed.
Sql parent_term(const pg::Column& parent, const pg::ColumnType& member, const Sql& alias) {
    Sql value = column_of(alias, parent.name);
    if (!needs_conversion(parent.type, member)) {
        return value;
    }
    require_own_code(parent, Handling::keyed);
    return "(" + cast_to(value, member) + ")";
}

// The parent in a version `s`, as a member. A number that is out of range for an integer member is NULL here, since the
// projection reports it as bad data of its own row.
Sql parent_as_member(const pg::Column& parent, const Field& member) {
    constexpr auto integers = std::to_array<Oid>({INT2OID, INT4OID, INT8OID});
    constexpr auto wider = std::to_array<Oid>({INT4OID, INT8OID, NUMERICOID, FLOAT4OID, FLOAT8OID});
    const Sql value = column_of("s", parent.name);
    if (parent.type.type == member.type.type || !contains(integers, member.type.type) ||
        !contains(wider, parent.type.type)) {
        return cast_to(value, member.type);
    }
    const int64 largest = PG_INT64_MAX >> (64 - member.length * BITS_PER_BYTE);
    return sql("CASE WHEN {value} >= -{largest} - 1 AND {value} < {largest} + 0.5 THEN {member} END",
               {{"value", value}, {"largest", largest}, {"member", cast_to(value, member.type)}});
}

} // namespace

TreeTimelines::TreeTimelines(const catalog::Object& model, const Definition& definition,
                             const Vector<Projection*>& projections, Strings paths)
    : DimensionTimelines(model, definition, projections), paths_(std::move(paths)), fields_(fields()),
      member_order_({member()}),
      parent_column_(pg::parse_identifier(definition.inputs.front().find_value(tree_value::parent)->expression)) {
    reads_all_history = true;
    for (const Mapping& mapping : definition.inputs.front().values) {
        if (!mapping.is_attribute()) {
            places_.emplace(mapping.name, place_of(mapping.name));
        }
    }
}

Cell TreeTimelines::value(const Span& span, StringView name) const {
    const auto found = places_.find(name);
    return found == places_.end() ? Cell{0, true} : span.values[found->second];
}

const Field* TreeTimelines::field(StringView name) const {
    const auto found = places_.find(name);
    return found == places_.end() ? nullptr : &fields_[found->second];
}

String TreeTimelines::tree_of(const Span& span) const {
    const Cell name = value(span, tree_value::tree);
    return name.isnull ? String(main_tree) : pg::from_datum<String>(name.value);
}

std::optional<Sql> TreeTimelines::forgotten_places_query(const Extent& extent) const {
    if (extent.forgets_in == 0) {
        return std::nullopt;
    }
    const Projection& input = *inputs.front();
    const auto flag = [](bool value) { return value ? Sql("true") : Sql("false"); };
    const auto flags = [&](bool is_gone, const Strings& values) {
        return join({flag(is_gone), flag(contains(values, tree_value::label)),
                     flag(contains(values, tree_value::sort_order)), flag(contains(values, tree_value::parent))});
    };
    const auto changes_places = [&](const Strings& values) {
        return std::ranges::any_of(values, [&](const String& name) { return places_.contains(name); });
    };
    Vector<Sql> queries;
    if (extent.forgets_in == input.source().object.id && keying.is_row_key(input)) {
        const ErasedValues* erased = extent.erased;
        const Strings values = erased != nullptr ? input.values_erased_in(0, *erased) : Strings();
        if (erased == nullptr || (changes_places(values) && may_have_older_rows())) {
            queries.push_back(sql("SELECT {member}, timestamptz '-infinity', {until}, {flags}",
                                  {{"member", cast_to(Literal{extent.forgotten_key.front()}, member().type)},
                                   {"until", time_literal(erased != nullptr ? erased->kept_from : DT_NOEND)},
                                   {"flags", flags(erased == nullptr, values)}}));
        }
    }
    for (const Traces& traces : traces_in(model_, *this, extent)) {
        if (extent.erased != nullptr && !traces.removes_rows && !changes_places(traces.values)) {
            continue;
        }
        queries.push_back(sql(R"(
            SELECT {member}, {from}::timestamptz, least({to}, {until})::timestamptz, {flags}
            FROM {provenance} p WHERE {is_forgotten})",
                              {{"member", cast_to(column_of("p", member().name), member().type)},
                               {"from", column_of("p", provenance_column::from)},
                               {"to", column_of("p", provenance_column::to)},
                               {"until", time_literal(traces.until)},
                               {"flags", flags(traces.removes_rows, traces.values)},
                               {"provenance", traces.provenance},
                               {"is_forgotten", traces.is_forgotten}}));
    }
    return queries.empty() ? std::nullopt : std::optional(join(queries, " UNION ALL "));
}

// The cache goes by a key's bytes, so a member is entered under each spelling that the model's rows have for it.
KeyCache<Vector<TreeTimelines::ForgottenPlace>>* TreeTimelines::forgotten_places(const Extent& extent) const {
    const std::optional<Sql> query = forgotten_places_query(extent);
    if (!query || paths_.empty()) {
        return nullptr;
    }
    const Fields key{member()};
    Sql rows = *query;
    if (keying.columns.front().has_many_spellings) {
        rows = sql(R"(
            SELECT DISTINCT ON (CAST(a.member AS text) COLLATE "C", f.a, f.b, f.c, f.d, f.e, f.g) a.member, f.a, f.b, f.c, f.d, f.e, f.g
            FROM ({places}) f (member, a, b, c, d, e, g), {table}, unnest({paths}) a (member) WHERE a.member {equals} f.member)",
                   {{"places", *query},
                    {"table", pg::name_of(table_of(model_))},
                    {"paths", join_each(
                                  paths_, [](const String& path) { return Sql(Identifier{path}); }, " || ")},
                    {"equals", pg::equality_operator(member().type.type)}});
    }
    auto* places = pg::make<KeyCache<Vector<ForgottenPlace>>>(key);
    pg::for_each_row(rows, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        (*places)[copy_cells(key, row)].push_back({row.get<int64>(1), row.get<int64>(2), row.get<bool>(3),
                                                   row.get<bool>(4), row.get<bool>(5), row.get<bool>(6)});
    });
    return places;
}

Strings TreeTimelines::basis() const {
    const pg::ColumnType& parent = inputs.front()->source().column(parent_column_).type;
    if (needs_conversion(parent, member().type)) {
        return {"converted parents"};
    }
    return may_round(parent, {member().type.type}) ? Strings{"exact parents"} : Strings();
}

void TreeTimelines::index_sources() const {
    DimensionTimelines::index_sources();
    const Origin& source = inputs.front()->source();
    const pg::Column& parent = source.column(parent_column_);
    source.index({parent.name},
                 needs_conversion(parent.type, member().type) ? parent_term(parent, member().type, {}) : Sql());
}

Sql TreeTimelines::is_child_of(const Sql& parent) const {
    return parent_term(inputs.front()->source().column(parent_column_), member().type, "s") + " " +
           pg::equality_operator(member().type.type) + " " + parent;
}

// The model's own rows know of times that the source no longer does.
Sql TreeTimelines::once_below(const Sql& ancestors) const {
    const auto has_it = [&](const String& path) {
        return sql("EXISTS (SELECT FROM unnest({path}) a (member) WHERE (a.member {equals} ANY ({ancestors})) IS TRUE)",
                   {{"ancestors", Sql("SELECT f.member FROM (") + ancestors + ") f (member)"},
                    {"equals", pg::equality_operator(member().type.type)},
                    {"path", Identifier{path}}});
    };
    return sql("SELECT {member} AS hdr__k1, timestamptz '-infinity' AS hdr__since FROM {table} WHERE {is_below}",
               {{"member", cast_to(Identifier{member().name}, member().type)},
                {"table", pg::name_of(table_of(model_))},
                {"is_below", join_each(paths_, has_it, " OR ")}});
}

// A row that was there throughout, and changed only in its attributes, leaves its subtree alone.
Sql TreeTimelines::moved_members(const Extent& extent, const Sql& changes) const {
    const Projection& input = *inputs.front();
    Strings shaping;
    for (const auto& [name, place] : places_) {
        shaping.push_back(name);
    }
    Strings columns = input.source_columns_behind(shaping);
    columns.push_back(input.input().key.front());
    return sql("SELECT {member}, c.hdr__since FROM {changed}",
               {{"member", keying.part_list(input)},
                {"changed",
                 changed_rows(input.source(), extent, changes_in_columns(input.source(), extent, changes, columns))}});
}

// A member that moves takes its subtree along, and may make or unmake a leaf of its parents.
Vector<Sql> TreeTimelines::changed_keys(const Extent& extent) const {
    const Projection& input = *inputs.front();
    Vector<Sql> keys = DimensionTimelines::changed_keys(extent);
    if (const std::optional<Sql> forgotten = forgotten_places_query(extent); forgotten && !paths_.empty()) {
        keys.push_back(once_below(*forgotten));
    }
    Vector<Sql> moved = keys_affected_by_lookups(keying, input, extent);
    if (const std::optional<Sql> changes = input.source().changes(extent)) {
        moved.push_back(moved_members(extent, *changes));
    }
    if (moved.empty()) {
        return keys;
    }
    const auto versions_since = [&](const Sql& condition, const KnownValues& known) {
        return versions_where(input.source(), extent.with_every_row(),
                              condition + " AND " + input.source().ends_after(just_before("first.hdr__since"), known));
    };
    keys.push_back(sql(R"((
        WITH RECURSIVE moved AS MATERIALIZED ({moved}),
            first AS MATERIALIZED (SELECT min(hdr__since) AS hdr__since FROM moved),
            below AS (SELECT hdr__k1::{type} FROM moved UNION SELECT {child}::{type} FROM below k, first, LATERAL {children} s)
        SELECT hdr__k1, first.hdr__since FROM below, first
        UNION ALL
        SELECT {parent}, first.hdr__since FROM moved k, first, LATERAL {own} s))",
                       {{"moved", join(moved, " UNION ALL ")},
                        {"type", member().type.declaration()},
                        {"child", column_of("s", input.input().key.front())},
                        {"children", versions_since(is_child_of("k.hdr__k1"), {})},
                        {"parent", parent_as_member(input.source().column(parent_column_), member())},
                        {"own", versions_since(keying.matches(input), keying.known_values(input))}}));
    return keys;
}

std::optional<Sql> TreeTimelines::query(const Extent& extent, const Sql& stored_keys, OnError on_error) {
    const Origin& source = inputs.front()->source();
    const String& member_column = inputs.front()->input().key.front();
    pass_start_ = std::max(start_of(extent), extent.changed_after.value_or(DT_NOBEGIN));
    const Sql is_member = column_of("s", member_column) + " " + pg::equality_operator(member().type.type) + " $1";
    const auto probe = [&](const Sql& condition) {
        return pg::make<pg::PreparedQuery>(spans(extent).where(condition),
                                           Vector<Oid>{member().type.type, TIMESTAMPTZOID}, pg::See::active);
    };
    member_probe_ = probe(is_member + " AND " + source.ends_after("$2", {{member_column, "$1"}}));
    child_probe_ = probe(is_child_of("$1") + " AND " + source.is_open(extent));
    ancestors_ = pg::make<KeyCache<Ancestor>>(Fields{member()});
    return DimensionTimelines::query(extent, stored_keys, on_error);
}

Vector<Span> TreeTimelines::read_spans(const pg::PreparedQuery& probe, Cell key, TimestampTz since,
                                       FunctionRef<bool(const Vector<Span>&)> is_enough) {
    Timeline timeline{.key = {}, .since = since, .news_from = since};
    probe.run(std::array{key, int64_cell(since)}, [&](const pg::Row& row) {
        add(timeline, row.get<int64>(0), row, 1);
        return !is_enough(timeline.spans);
    });
    return std::move(timeline.spans);
}

bool TreeTimelines::has_children(Cell parent, const String& tree) {
    const auto ends_in_child = [&](const Vector<Span>& found) {
        const Span* last = found.empty() ? nullptr : &found.back();
        return last != nullptr && last->error == nullptr && last->to == DT_NOEND && tree_of(*last) == tree &&
               !last->values.front().isnull && !same_member(last->values.front(), parent);
    };
    return ends_in_child(read_spans(*child_probe_, parent, pass_start_, ends_in_child));
}

// Versions that differ only in their attributes are joined, so that they don't cut up the subtree's periods.
const Vector<Span>& TreeTimelines::rows_of(Cell key) {
    Ancestor& known = (*ancestors_)[{&key, 1}];
    if (known.since <= traced_since_) {
        return known.rows;
    }
    known.since = traced_since_;
    const pg::InContext keep(ancestors_->memory());
    Vector<Span> spans = read_spans(*member_probe_, key, known.since, [](const Vector<Span>&) { return false; });
    sort_by_start(spans);
    Vector<Span>& joined = known.rows;
    joined.clear();
    for (const Span& span : spans) {
        const auto is_same = [&](const auto& place) {
            return fields_[place.second].same(joined.back().values[place.second], span.values[place.second]);
        };
        if (!joined.empty() && joined.back().to == span.from && joined.back().error == nullptr &&
            span.error == nullptr && std::all_of(places_.begin(), places_.end(), is_same)) {
            joined.back().to = span.to;
        } else {
            joined.push_back(span);
        }
    }
    return joined;
}

// A cycle shows as a way up that has no end, so that the common way needn't look for one.
const ErrorData* TreeTimelines::cycle_in(const Lineage& lineage) const {
    const Cell last = lineage.back()->values.front();
    Strings cycle{pg::to_text(member().type.type, last.value)};
    for (auto row = std::next(lineage.rbegin()); row != lineage.rend(); ++row) {
        if (same_member((*row)->values.front(), last)) {
            std::sort(cycle.begin(), cycle.end());
            return data_error(ERRCODE_INVALID_RECURSION, text("members {} form a cycle", join(cycle)));
        }
        cycle.push_back(pg::to_text(member().type.type, (*row)->values.front().value));
    }
    return nullptr;
}

void TreeTimelines::note_fault(std::span<const Span* const> rows, const Span& fault) {
    for (const Span* row : rows) {
        Ancestor& ancestor = (*ancestors_)[row->values.first(1)];
        ancestor.fault = fault;
        ancestor.faulty_tree = tree_of(*row);
    }
}

void TreeTimelines::finish_climb(const Lineage& lineage, TimestampTz from, TimestampTz to, LineageVisitor visit) {
    const ErrorData* fault = nullptr;
    if (lineage.size() > max_tree_depth) {
        const pg::InContext keep(ancestors_->memory());
        fault = cycle_in(lineage);
        const std::size_t faulty = fault != nullptr ? lineage.size() : lineage.size() - max_tree_depth;
        if (fault == nullptr) {
            fault = data_error(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                               text("it is more than {} levels deep, or in a long cycle", max_tree_depth));
        }
        note_fault({lineage.data(), faulty}, {from, to, {}, fault});
    }
    visit(from, to, lineage, fault);
}

// The climb goes on to twice the limit, which settles the matter for many members at once.
void TreeTimelines::climb(Lineage& lineage, TimestampTz from, TimestampTz to, LineageVisitor visit) {
    check_stack_depth();
    const Span& top = *lineage.back();
    Cell parent = value(top, tree_value::parent);
    if (parent.isnull || same_member(parent, top.values.front()) || lineage.size() == 2 * max_tree_depth) {
        finish_climb(lineage, from, to, visit);
        return;
    }
    if (const Ancestor& known = (*ancestors_)[{&parent, 1}];
        known.fault.from <= from && to <= known.fault.to && known.faulty_tree == tree_of(top)) {
        note_fault({lineage.data(), lineage.size()}, {from, to, {}, known.fault.error});
        visit(from, to, lineage, known.fault.error);
        return;
    }
    const Vector<Span>& rows = rows_of(parent);
    sweep({rows.data(), rows.size()}, from, to, [&](TimestampTz start, TimestampTz end, ActiveSpans active) {
        Lineage in_tree;
        for (const Span* span : active) {
            if (span->error != nullptr || tree_of(*span) == tree_of(top)) {
                in_tree.push_back(span);
            }
        }
        if (const ErrorData* fault = fault_of({in_tree.data(), in_tree.size()})) {
            const String ancestor = pg::to_text(member().type.type, parent.value);
            visit(start, end, lineage,
                  data_error(fault->sqlerrcode, text("its ancestor {}: {}", ancestor, fault->message)));
        } else if (in_tree.empty()) {
            finish_climb(lineage, start, end, visit);
        } else {
            lineage.push_back(in_tree.front());
            climb(lineage, start, end, visit);
            lineage.pop_back();
        }
    });
}

void TreeTimelines::trace(const Span& row, TimestampTz since, LineageVisitor visit) {
    Lineage lineage{&row};
    traced_since_ = std::min(since, pass_start_);
    if (row.error != nullptr) {
        visit(row.from, row.to, lineage, row.error);
    } else if (row.to > since) {
        climb(lineage, std::max(row.from, since), row.to, visit);
    }
}

} // namespace cdc::model
