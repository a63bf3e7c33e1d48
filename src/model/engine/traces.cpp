#include "model/engine/traces.hpp"

namespace cdc::model {
namespace {

// A later lookup that is found by an earlier one's columns depends on that one too.
Strings values_behind(const Projection& projection, std::size_t lookup) {
    const Input& input = projection.input();
    pg::Scope scope;
    Set<std::size_t> dependent{lookup};
    const auto reads_one = [&](const pg::Expression& expression) {
        const Set<int> positions = expression.positions();
        return std::any_of(positions.begin(), positions.end(),
                           [&](int position) { return dependent.contains(scope.table_at(position)); });
    };
    for (std::size_t table = 0; table < input.tables.size(); ++table) {
        const Origin& origin = table == 0 ? projection.source() : projection.lookups()[table - 1].origin();
        scope.add(input.tables[table].alias, origin.name, origin.columns);
        if (table > lookup && reads_one(pg::parse_condition(input.tables[table].condition, scope))) {
            dependent.insert(table);
        }
    }
    Strings names;
    for (const Mapping& value : input.values) {
        if (reads_one(pg::parse_expression(value.expression, scope))) {
            names.push_back(value.name);
        }
    }
    return names;
}

Sql names_row(const TracedTable& table, const Extent& extent) {
    Vector<Sql> tests;
    for (std::size_t i = 0; i < table.key.size(); ++i) {
        const Field& part = table.key[i];
        tests.push_back(column_of("p", table.columns[i]) + " " + pg::equality_operator(part.type.type) + " " +
                        (extent.forgets_in != 0 ? cast_to(Literal{extent.forgotten_key.at(i)}, part.type)
                                                : column_of("s", part.name)));
    }
    if (extent.forgets_in != 0) {
        // A row that is older than a column of the key is known by the other columns.
        return sql("num_nonnulls({key}) > 0 AND ({is_same}) IS NOT FALSE",
                   {{"key", column_list(table.columns, "p")}, {"is_same", join(tests, " AND ")}});
    }
    return sql("num_nulls({key}) = 0 AND NOT EXISTS (SELECT FROM ({versions}) s WHERE {is_same})",
               {{"key", column_list(table.columns, "p")},
                {"versions", table.origin->versions(extent)},
                {"is_same", join(tests, " AND ")}});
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
            key.push_back({.name = part.name, .type = part.type});
        }
        return sql(
            R"(
            SELECT {key}, timestamptz '-infinity', timestamptz '-infinity', {from}::timestamptz, {to}::timestamptz,
                   {is_forgotten} IS TRUE, {tie}::bytea
            FROM ({keys}) k JOIN {provenance} p ON {same} ORDER BY {order}, {from})",
            {{"key", join_each(stored_key(), [](const Field& f) { return cast_to(column_of("p", f.name), f.type); })},
             {"from", type == TIMESTAMPTZOID ? traced : column_of("p", provenance_column::from)},
             {"to", type == TIMESTAMPTZOID ? Sql("(") + traced + " + interval '1 microsecond')"
                                           : column_of("p", provenance_column::to)},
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

} // namespace

Sql Traces::keys(const Fields& stored_key) const {
    return sql(
        "SELECT DISTINCT {key} FROM {provenance} p WHERE {is_forgotten}",
        {{"key", column_list(names_of(stored_key), "p")}, {"provenance", provenance}, {"is_forgotten", is_forgotten}});
}

Vector<Traces> traces_in(const catalog::Object& model, const InputTimelines& sources, const Extent& extent) {
    Vector<Traces> found;
    for (const TracedTable& table : traced_tables(sources)) {
        if (extent.forgets_in != 0 ? table.origin->object.id == extent.forgets_in : table.origin->object.is_model()) {
            found.push_back({table, pg::name_of(table_of(model, provenance_role)), names_row(table, extent),
                             table.lookup == 0 ? Strings() : values_behind(*sources.inputs.front(), table.lookup)});
        }
    }
    return found;
}

Stage erasing_stage(const Plan& plan, const Traces& traces) {
    const Vector<Rules*>& tables = plan.design.stages.front().tables;
    Stage stage{pg::make<TraceTimelines>(tables.front()->layout, traces), {}};
    const Erasure erasure{{}, traces.table.lookup != 0, traces.values, plan.history_from()};
    for (auto rules = std::next(tables.begin()); rules != tables.end(); ++rules) {
        stage.tables.push_back(pg::make<ErasingRules>(**rules, erasure));
    }
    return stage;
}

void erase(const Traces& traces) {
    const auto cleared = [](const String& name) { return Sql(Identifier{name}) + " = NULL"; };
    pg::execute(sql(traces.table.lookup == 0 ? "DELETE FROM {provenance} p WHERE {is_forgotten}"
                                             : "UPDATE {provenance} p SET {columns} WHERE {is_forgotten}",
                    {{"provenance", traces.provenance},
                     {"columns", join_each(traces.table.columns, cleared)},
                     {"is_forgotten", traces.is_forgotten}}));
}

} // namespace cdc::model
