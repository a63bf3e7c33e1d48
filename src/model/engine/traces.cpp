#include "model/engine/traces.hpp"

#include "model/base/column_uses.hpp"

namespace cdc::model {
namespace {

// The names of the values that come from a lookup's row, or from a later lookup that is found by that row.
Strings values_behind(const Projection& projection, std::size_t lookup) {
    Strings columns;
    for (const pg::Column& column : projection.lookups()[lookup - 1].origin().columns) {
        columns.push_back(column.name);
    }
    return values_reading(projection.input(), lookup, columns);
}

Sql names_row(const TracedTable& table, const Extent& extent, const Sql& alias = "p") {
    Vector<Sql> tests;
    for (std::size_t i = 0; i < table.key.size(); ++i) {
        const Field& part = table.key[i];
        tests.push_back(column_of(alias, table.columns[i]) + " " + pg::equality_operator(part.type.type) + " " +
                        (extent.forgets_in != 0 ? cast_to(Literal{extent.forgotten_key.at(i)}, part.type)
                                                : column_of("s", part.name)));
    }
    if (extent.forgets_in != 0) {
        // A row that is older than a column of the key is known by the other columns.
        return sql("num_nonnulls({key}) > 0 AND ({is_same}) IS NOT FALSE",
                   {{"key", column_list(table.columns, alias)}, {"is_same", join(tests, " AND ")}});
    }
    return sql("num_nulls({key}) = 0 AND NOT EXISTS (SELECT FROM ({versions}) s WHERE {is_same})",
               {{"key", column_list(table.columns, alias)},
                {"versions", table.origin->versions(extent)},
                {"is_same", join(tests, " AND ")}});
}

// A key, or an event, that the row still has in its open version is not erased.
Sql is_still_held(const InputTimelines& sources, const TracedTable& table, const Extent& extent, Oid provenance) {
    Vector<pg::Column> key;
    for (const pg::Column& column : pg::columns_of(provenance)) {
        if (column.name == provenance_column::value || contains(names_of(sources.stored_key()), column.name)) {
            key.emplace_back(column).null_is_value =
                sources.keying.stores_nulls && column.name != provenance_column::value;
        }
    }
    return sql("EXISTS (SELECT FROM {provenance} q WHERE {same_key} AND {names_row} AND {to} > {kept_from})",
               {{"provenance", pg::name_of(provenance)},
                {"same_key", pg::same_key(key, "q", "p")},
                {"names_row", names_row(table, extent, "q")},
                {"to", column_of("q", provenance_column::to)},
                {"kept_from", time_literal(extent.erased->kept_from)}});
}

// Erased values take along the rows that are known by them, and are blanked in the others.
void add_traces_of_values(const catalog::Object& model, const InputTimelines& sources, const TracedTable& table,
                          const Extent& extent, Vector<Traces>& found) {
    const Oid provenance = table_of(model, provenance_role);
    const TimestampTz until = extent.erased->kept_from;
    const Sql is_past =
        names_row(table, extent) + " AND " + column_of("p", provenance_column::from) + " < " + time_literal(until);
    const Projection& first = *sources.inputs.front();
    const Strings values = first.input().tables[table.lookup].source == table.origin->object.name
                               ? first.values_erased_in(table.lookup, *extent.erased)
                               : Strings();
    const auto forgets_keys = [&](const Projection* input) { return sources.forgets_keys(*input, extent); };
    const auto is_placing = [&](const String& name) { return contains(sources.placing_values, name); };
    if (table.lookup == 0 ? std::ranges::any_of(sources.inputs, forgets_keys)
                          : std::ranges::any_of(values, is_placing)) {
        found.push_back({table,
                         pg::name_of(provenance),
                         is_past + " AND NOT " + is_still_held(sources, table, extent, provenance),
                         true,
                         {}});
    }
    if (!values.empty()) {
        found.push_back({table, pg::name_of(provenance), is_past, false, values, until});
    }
}

// A span stands for a row of the provenance. Its input is 1 if that names the forgotten row, and its value is the tie.
class TraceTimelines final : public TimelineSource {
public:
    TraceTimelines(const Layout& provenance, Traces traces) : provenance_(provenance), traces_(std::move(traces)) {}

    Fields stored_key() const override { return provenance_.fields(provenance_.key); }

private:
    std::optional<Sql> query(const Extent& /*extent*/, const Sql& /*stored_keys*/, OnError /*on_error*/) override {
        const auto is_value = [](const LayoutColumn& column) { return column.field.name == provenance_column::value; };
        const auto value = std::find_if(provenance_.columns.begin(), provenance_.columns.end(), is_value);
        const Oid type = value == provenance_.columns.end() ? InvalidOid : value->field.type.type;
        const Sql traced = column_of("p", provenance_column::value);
        Vector<pg::Column> key;
        for (const Field& part : stored_key()) {
            const bool may_be_null = !provenance_.columns[provenance_.key[key.size()]].is_required;
            key.push_back({.name = part.name, .type = part.type, .null_is_value = may_be_null});
        }
        return sql(
            R"(
            SELECT {key}, timestamptz '-infinity', timestamptz '-infinity', {from}::timestamptz, {to}::timestamptz,
                   {is_forgotten} IS TRUE, {tie}::bytea
            FROM ({keys}) k JOIN {provenance} p ON {same} ORDER BY {order}, {from})",
            {{"key", join_each(stored_key(), [](const Field& f) { return cast_to(column_of("p", f.name), f.type); })},
             {"from", type == TIMESTAMPTZOID ? traced : column_of("p", provenance_column::from)},
             {"to", type == TIMESTAMPTZOID ? Sql("(") + traced + " + interval '1 microsecond')"
                                           : sql("least({to}, CASE WHEN {is_forgotten} THEN {until} END)",
                                                 {{"to", column_of("p", provenance_column::to)},
                                                  {"is_forgotten", traces_.is_forgotten},
                                                  {"until", time_literal(traces_.until)}})},
             {"is_forgotten", Sql("(") + traces_.is_forgotten + ")"},
             {"tie", type == BYTEAOID ? traced : Sql("NULL")},
             {"keys", traces_.keys(stored_key())},
             {"provenance", traces_.provenance},
             {"same", pg::same_key(key, "p", "k")},
             {"order", column_list(provenance_.names(provenance_.key), "p")}});
    }

    void add(Timeline& timeline, TimestampTz from, const pg::Row& row, int first) override {
        timeline.spans.push_back({.from = from,
                                  .to = row.get<int64>(first),
                                  .values = copy_cells(tie_, row, first + 2),
                                  .input = row.get<bool>(first + 1) ? 1 : 0});
    }

    const Layout& provenance_;
    Traces traces_;
    Fields tie_{Field("", {BYTEAOID})};
};

class ErasingRules final : public Rules {
public:
    ErasingRules(Rules& rules, Erasure erasure) : rules_(rules), erasure_(std::move(erasure)) { layout = rules.layout; }

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) override {
        Erasure erasure = erasure_;
        for (const Span& span : timeline.spans) {
            erasure.periods.push_back({span.from, span.to, span.input == 1, span.values.front()});
        }
        return erasure.periods.empty() ? stored : rules_.without(erasure, stored);
    }

private:
    Rules& rules_;
    Erasure erasure_; // without periods
};

// The keys that name a forgotten row are those whose timelines have no start. All their rows are that row's.
class BlankingRules final : public Rules {
public:
    BlankingRules(Rules& rules, Erasure erasure, TimestampTz until)
        : rules_(rules), erasure_(std::move(erasure)), until_(until) {
        layout = rules.layout;
    }

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) override {
        const TimestampTz first = layout.time && !stored.empty() ? time_of(stored.front()[*layout.time]) : DT_NOBEGIN;
        if (timeline.since != DT_NOBEGIN || first >= until_) {
            return stored;
        }
        Erasure erasure = erasure_;
        erasure.periods.push_back({first, until_, true, {0, true}});
        return rules_.without(erasure, stored);
    }

private:
    Rules& rules_;
    Erasure erasure_; // without periods
    TimestampTz until_;
};

} // namespace

Sql Traces::keys(const Fields& stored_key) const {
    return sql(
        "SELECT DISTINCT {key} FROM {provenance} p WHERE {is_forgotten}",
        {{"key", column_list(names_of(stored_key), "p")}, {"provenance", provenance}, {"is_forgotten", is_forgotten}});
}

Vector<Traces> traces_in(const catalog::Object& model, const InputTimelines& sources, const Extent& extent) {
    Vector<Traces> found;
    for (const TracedTable& table : traced_tables(sources)) {
        if (extent.forgets_in != 0 ? table.origin->object.id != extent.forgets_in : !table.origin->object.is_model()) {
            continue;
        }
        if (extent.erased == nullptr) {
            found.push_back({table, pg::name_of(table_of(model, provenance_role)), names_row(table, extent),
                             table.lookup == 0,
                             table.lookup == 0 ? Strings() : values_behind(*sources.inputs.front(), table.lookup)});
        } else if (sources.may_have_older_rows()) {
            add_traces_of_values(model, sources, table, extent, found);
        }
    }
    return found;
}

Stage erasing_stage(const Plan& plan, const Traces& traces) {
    const Vector<Rules*>& tables = plan.design.stages.front().tables;
    Stage stage{pg::make<TraceTimelines>(tables.front()->layout, traces), {}};
    const Erasure erasure{{}, !traces.removes_rows, traces.values, plan.history_from()};
    for (auto rules = std::next(tables.begin()); rules != tables.end(); ++rules) {
        stage.tables.push_back(pg::make<ErasingRules>(**rules, erasure));
    }
    return stage;
}

// In business time the rows don't say when they were committed. Those that the open version makes are computed again.
std::optional<Stage> blanking_stage(const Plan& plan, const Extent& extent) {
    InputTimelines& sources = *plan.design.input_timelines();
    const Projection& input = *sources.inputs.front();
    if (input.source().object.id != extent.forgets_in || input.source().object.is_model() ||
        !sources.keying.covers_row_key(input) || !sources.may_have_older_rows()) {
        return std::nullopt;
    }
    const Erasure erasure{{}, true, input.values_erased_in(0, *extent.erased), plan.history_from()};
    if (erasure.values.empty()) {
        return std::nullopt;
    }
    const TimestampTz until = plan.design.traced_value ? DT_NOEND : extent.erased->kept_from;
    Stage stage{&sources, {}};
    for (Rules* rules : plan.design.stages.front().tables) {
        if (&rules->layout != provenance_in(plan.design)) {
            stage.tables.push_back(pg::make<BlankingRules>(*rules, erasure, until));
        }
        if (&rules->layout == plan.layouts().front()) {
            break;
        }
    }
    return stage;
}

// A lookup's values have its own key among them, and those of the lookups that it leads to.
void erase(const Traces& traces) {
    Vector<Sql> blanks;
    for (const String& name : traces.values) {
        if (name.view().starts_with(row_key_prefix)) {
            blanks.push_back(Sql(Identifier{name}) + " = NULL");
        }
    }
    if (traces.removes_rows || !blanks.empty()) {
        pg::execute(
            sql(traces.removes_rows ? "DELETE FROM {provenance} p WHERE {is_forgotten}"
                                    : "UPDATE {provenance} p SET {blanks} WHERE {is_forgotten}",
                {{"provenance", traces.provenance}, {"blanks", join(blanks)}, {"is_forgotten", traces.is_forgotten}}));
    }
}

} // namespace cdc::model
