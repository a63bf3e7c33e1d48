#include "model/engine/provenance.hpp"

#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "model/base/column_uses.hpp"
#include "model/engine/alterations.hpp"
#include "pg/error.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/marks.hpp"

namespace cdc::model {
namespace {

// A name lasts through renaming a column and adding a lookup, since a column that is dropped would lose its values.
String row_key_column(const Input& input, std::size_t table, ObjectId id, std::size_t part) {
    const auto is_same_lookup = [&](const Reading& other) {
        return &other != input.tables.data() && other.source == input.tables[table].source;
    };
    const auto end = input.tables.begin() + static_cast<std::ptrdiff_t>(table) + 1;
    return text("{}{}_{}_{}", row_key_prefix, id, std::count_if(input.tables.begin(), end, is_same_lookup), part + 1);
}

bool can_expire(const catalog::Object& table) {
    if (table.kind != catalog::kind::table) {
        return false;
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(table.id);
    return table.options.has("history_retention") || table.options.has(store::on_partition_drop) ||
           store::forgotten_through(table.id) != no_lsn ||
           (cursor && cursor->history_from > store::history_began(table.id));
}

bool needs_provenance(const catalog::Object& model, const Definition& definition, const std::optional<Columns>& group) {
    const auto is_expiring = [&](const Input& input) {
        return std::any_of(input.tables.begin(), input.tables.end(), [](const Reading& table) {
            const std::optional<catalog::Object> object = catalog::find_object(table.source);
            return object && can_expire(*object);
        });
    };
    const auto hides_its_rows = [&](const Input& input) {
        Strings names = group ? Strings() : input.key;
        for (const std::size_t column : group.value_or(Columns())) {
            names.push_back(input.key.at(column));
        }
        return input.tables.size() > 1 || !includes(names, origin_of(dependency(model, input.source())).key);
    };
    return std::any_of(definition.inputs.begin(), definition.inputs.end(), is_expiring) &&
           std::any_of(definition.inputs.begin(), definition.inputs.end(), hides_its_rows);
}

// Whether a misfit keeps the model's old rows from being recomputed, although their history may be retained.
bool is_held_by_misfit(const Design& design) {
    return design.sources != nullptr && std::ranges::any_of(design.sources->inputs, [](const Projection* input) {
               return input->computable_from() != DT_NOBEGIN;
           });
}

// The provenance comes first in its stage, and takes the row keys off the spans' values before other rules see them.
class Provenance final : public Rules {
public:
    Provenance(const catalog::Object& model, const Design& design) : traced_value_(design.traced_value) {
        const InputTimelines& sources = *design.sources;
        const Layout& main = design.stages.front().tables.front()->layout;
        layout.role = provenance_role;
        layout.comment = text("Internal: the source rows behind each key of {}, for cdc_forget", model.name);
        layout.reads_all_rows = true;
        layout.fill_factor = 90;
        const auto add = [&](const Field& field, bool is_required) {
            layout.columns.push_back({field, Filling::rules, {}, is_required});
            return layout.columns.size() - 1;
        };
        for (const std::size_t column : main.key) {
            layout.key.push_back(layout.columns.size());
            layout.columns.push_back({main.columns[column].field, main.columns[column].filling,
                                      main.columns[column].default_name, !sources.keying.stores_nulls});
        }
        layout.time = add({provenance_column::from, {TIMESTAMPTZOID}}, true);
        to_ = add({provenance_column::to, {TIMESTAMPTZOID}}, true);
        layout.ties = {add({provenance_column::number, {INT4OID}}, true)};
        if (sources.inputs.size() > 1 || !sources.keying.covers_row_key(*sources.inputs.front())) {
            layout.end = to_;
            layout.indexes.emplace_back(layout.key).push_back(to_);
        }
        if (traced_value_) {
            add({provenance_column::value, sources.fields()[*traced_value_].type}, false);
        }
        for (const TracedTable& table : traced_tables(sources)) {
            for (std::size_t i = 0; i < table.columns.size(); ++i) {
                layout.add({table.columns[i], table.key[i].type});
            }
        }
        const Strings names = layout.present_names();
        for (const Projection* input : sources.inputs) {
            Columns& columns = row_keys_.emplace_back();
            for (const Field& field : input->fields()) {
                if (field.name.view().starts_with(row_key_prefix)) {
                    columns.push_back(std::find(names.begin(), names.end(), field.name) - names.begin());
                }
            }
        }
        for (std::size_t i = layout.ties.front() + 1; i < layout.columns.size(); ++i) {
            traced_.push_back(layout.columns[i].field);
        }
    }

    void open(const Extent& extent) override { is_check_ = extent.is_check; }

    // The row of a source row that stays as it is needn't be found.
    RowsNeeded needed(const Timeline& timeline) override {
        if (timeline.has_changed_rows_only) {
            return ends_an_older_row(timeline) ? RowsNeeded{timeline.news_from} : RowsNeeded{.ties = Vector<Cell>()};
        }
        return {timeline.is_recent ? timeline.since : DT_NOBEGIN};
    }

    // A hub's timeline lacks the rows that an older one hides, so these rows depend on the batches and aren't verified.
    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& /*skips*/) override {
        const TimestampTz since = timeline.has_changed_rows_only ? timeline.news_from : timeline.since;
        Rows wanted = layout.rows_before(stored, timeline.has_changed_rows_only ? DT_NOEND : since);
        TreeMap<String, Cells> last =
            timeline.has_changed_rows_only ? cut_changed_rows(timeline, wanted) : cut_all(wanted, since);
        sort_by_start(timeline.spans);
        for (Span& span : timeline.spans) {
            const Cells row = row_for(timeline, span, since);
            if (span.error == nullptr) {
                span.values = span.values.first(span.values.size() - row_keys_[span.input].size());
            }
            if (span.error != nullptr || span.to <= since) {
                continue;
            }
            Cells& before = last[traced_by(row)];
            if (!before.empty() && time_of(before[to_]) >= time_of(row[*layout.time])) {
                before[to_] = int64_cell(std::max(time_of(before[to_]), span.to));
                continue;
            }
            const bool is_tied = !wanted.empty() && time_of(wanted.back()[*layout.time]) == time_of(row[*layout.time]);
            const std::size_t number = layout.ties.front();
            row[number] = {Int32GetDatum(is_tied ? DatumGetInt32(wanted.back()[number].value) + 1 : 1), false};
            before = wanted.emplace_back(row);
        }
        return is_check_ ? stored : wanted;
    }

private:
    String traced_by(Cells row) const { return image_of(traced_, row.last(traced_.size())); }

    // Ends the rows at an instant, from which the spans continue them. Returns the last row for each thing traced.
    TreeMap<String, Cells> cut_all(const Rows& rows, TimestampTz since) const {
        TreeMap<String, Cells> last;
        for (const Cells row : rows) {
            row[to_] = int64_cell(std::min(time_of(row[to_]), since));
            last[traced_by(row)] = row;
        }
        return last;
    }

    // Like cut_all(), for only the rows of the timeline's source rows. If no row was read, stand-ins take their place.
    TreeMap<String, Cells> cut_changed_rows(const Timeline& timeline, const Rows& rows) const {
        TreeMap<String, Cells> older;
        for (const Span& span : timeline.spans) {
            if (span.error == nullptr && span.from <= timeline.news_from && span.to > timeline.news_from) {
                const Cells row = row_for(timeline, span, timeline.news_from);
                older[traced_by(row)] = row;
            }
        }
        Rows found;
        if (!ends_an_older_row(timeline)) {
            std::transform(older.begin(), older.end(), std::back_inserter(found),
                           [](const auto& each) { return each.second; });
        }
        std::copy_if(rows.begin(), rows.end(), std::back_inserter(found), [&](Cells row) {
            return time_of(row[to_]) > timeline.news_from && older.contains(traced_by(row));
        });
        return cut_all(found, timeline.news_from);
    }

    bool ends_an_older_row(const Timeline& timeline) const {
        TreeMap<String, TimestampTz> ends;
        for (const Span& span : timeline.spans) {
            if (span.error != nullptr || span.to <= timeline.news_from) {
                continue;
            }
            const String traced = traced_by(row_for(timeline, span, timeline.news_from));
            if (span.from <= timeline.news_from || (ends.contains(traced) && ends[traced] >= span.from)) {
                TimestampTz& end = ends.emplace(traced, span.to).first->second;
                end = std::max(end, span.to);
            }
        }
        return std::any_of(ends.begin(), ends.end(), [](const auto& each) { return each.second != DT_NOEND; });
    }

    Cells row_for(const Timeline& timeline, const Span& span, TimestampTz since) const {
        const Cells row = layout.new_row();
        std::copy(timeline.key.begin(), timeline.key.end(), row.begin());
        row[*layout.time] = int64_cell(std::max(span.from, since));
        row[to_] = int64_cell(span.to);
        if (span.error != nullptr) {
            return row;
        }
        if (traced_value_) {
            row[layout.ties.front() + 1] = span.values[*traced_value_];
        }
        const Columns& columns = row_keys_[span.input];
        const std::size_t first = span.values.size() - columns.size();
        for (std::size_t i = 0; i < columns.size(); ++i) {
            row[columns[i]] = span.values[first + i];
        }
        return row;
    }

    std::optional<std::size_t> traced_value_;
    Vector<Columns> row_keys_; // for each input, the columns that its last values go to
    Fields traced_;            // the columns after the number
    std::size_t to_ = 0;
    bool is_check_ = false;
};

// Whether an earlier definition has made rows whose business keys don't name all their source rows.
bool has_hidden_its_rows(const Definition& earlier, const InputTimelines& sources) {
    return std::any_of(earlier.inputs.begin(), earlier.inputs.end(), [&](const Input& input) {
        const auto names_its_rows = [&](const Projection* now) {
            return now->input().source() == input.source() && now->input().key == input.key &&
                   sources.keying.covers_row_key(*now);
        };
        return input.tables.size() > 1 || std::none_of(sources.inputs.begin(), sources.inputs.end(), names_its_rows);
    });
}

// The condition that the provenance says where row `m` has all its values from: the row was still in force when the
// provenance of its key began. That test is too weak for values that outlast their version, for events, and for a
// link's several rows, which never count as traced.
Sql is_traced(const Plan& plan, const Layout& main) {
    const Settings& settings = plan.definition.settings;
    if (plan.design.traced_value || !settings.type0.empty() || !settings.type3.empty()) {
        return "false";
    }
    Vector<pg::Column> key;
    for (const Field& part : main.fields(main.key)) {
        key.push_back({.name = part.name, .type = part.type});
    }
    const Sql from = column_of("p", provenance_column::from);
    Vector<Sql> tests{pg::same_key(key, "p", "m")};
    if (main.time) {
        tests.push_back(
            sql("NOT EXISTS (SELECT FROM {table} n WHERE {same_key} AND n.{time} > m.{time} AND n.{time} <= {from})",
                {{"table", pg::name_of(plan.table(main))},
                 {"same_key", pg::same_key(key, "n", "m")},
                 {"time", Identifier{main.name(*main.time)}},
                 {"from", from}}));
    }
    return sql("EXISTS (SELECT FROM {provenance} p WHERE {tests})",
               {{"provenance", pg::name_of(table_of(plan.object, provenance_role))}, {"tests", join(tests, " AND ")}});
}

} // namespace

const Definition& with_row_keys(const catalog::Object& model, const Definition& definition,
                                const std::optional<Columns>& group) {
    if (!needs_provenance(model, definition, group)) {
        return definition;
    }
    Definition& traced = *pg::make<Definition>(definition);
    for (Input& input : traced.inputs) {
        for (std::size_t table = 0; table < input.tables.size(); ++table) {
            const catalog::Object origin_object = dependency(model, input.tables[table].source);
            const Origin& origin = origin_of(origin_object);
            const Sql alias = table == 0 ? Sql() : Sql(Identifier{input.tables[table].alias});
            for (std::size_t i = 0; i < origin.key.size(); ++i) {
                input.values.push_back(
                    {row_key_column(input, table, origin.object.id, i), column_of(alias, origin.key[i]).text()});
            }
        }
    }
    return traced;
}

Vector<TracedTable> traced_tables(const InputTimelines& sources) {
    Vector<TracedTable> tables;
    for (const Projection* input : sources.inputs) {
        for (std::size_t table = 0; table <= input->lookups().size(); ++table) {
            TracedTable traced{table == 0 ? &input->source() : &input->lookups()[table - 1].origin(), table, {}, {}};
            for (const pg::Column& part : traced.origin->columns_named(traced.origin->key)) {
                traced.columns.push_back(
                    row_key_column(input->input(), table, traced.origin->object.id, traced.key.size()));
                traced.key.emplace_back(part.name, part.type);
            }
            const auto is_same = [&](const TracedTable& other) { return other.columns == traced.columns; };
            if (!traced.columns.empty() && input->input().find_value(traced.columns.front()) != nullptr &&
                std::none_of(tables.begin(), tables.end(), is_same)) {
                tables.push_back(std::move(traced));
            }
        }
    }
    return tables;
}

void add_provenance(const catalog::Object& model, Design& design) {
    if (design.sources != nullptr && !traced_tables(*design.sources).empty()) {
        Vector<Rules*>& tables = design.stages.front().tables;
        Rules* provenance = pg::make<Provenance>(model, design);
        tables.insert(tables.begin(), provenance);
    }
}

const Layout* provenance_in(const Design& design) {
    const Layout& first = design.stages.front().tables.front()->layout;
    return StringView(first.role) == provenance_role ? &first : nullptr;
}

void note_untraced_rows(Plan& plan, const Definition& earlier) {
    if (provenance_in(plan.design) == nullptr ||
        catalog::find_relation(plan.object.id, provenance_role) != InvalidOid ||
        !has_hidden_its_rows(earlier, *plan.design.sources)) {
        return;
    }
    const pg::LatestSnapshot snapshot;
    const Vector<TracedTable> tables = traced_tables(*plan.design.sources);
    const Layout& main = *plan.layouts().front();
    const std::optional<std::size_t> age = main.time ? main.time : main.first_seen;
    if (age &&
        (is_held_by_misfit(plan.design) ||
         std::any_of(tables.begin(), tables.end(), [](const auto& table) { return table.origin->has_expired(); })) &&
        has_expired_rows(plan, main, main.name(*age))) {
        plan.definition.state.has_untraced_rows = true;
    }
}

void require_all_traced(const Plan& plan, ObjectId source) {
    const Layout& main = *plan.layouts().front();
    const bool is_held = is_held_by_misfit(plan.design) && (main.time || main.first_seen);
    const bool may_be_untraced =
        plan.definition.state.has_untraced_rows || (is_held && provenance_in(plan.design) == nullptr);
    if (!may_be_untraced || !plan.design.stages.front().timelines->may_keep_traces_of(source)) {
        return;
    }
    const Sql untraced =
        sql(R"(
        SELECT count(*) FROM {table} m WHERE m.{age} < $1 AND m.{age} > '1900-01-02' AND NOT {is_traced})",
            {{"table", pg::name_of(plan.table(main))},
             {"age", Identifier{main.name(main.time ? *main.time : *main.first_seen)}},
             {"is_traced", provenance_in(plan.design) == nullptr ? Sql("false") : is_traced(plan, main)}});
    const pg::LatestSnapshot snapshot;
    if (const auto rows = pg::query(untraced, {pg::Timestamp{plan.history_from()}}).front().get<int64>(0); rows > 0) {
        pg::fail(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            text("{} of its rows may have the key's values, and cannot be traced", rows),
            {.detail = is_held
                           ? "An old value that doesn't fit its column's new type keeps them from being recomputed, "
                             "and there is no record of the source rows behind them."
                           : "Their history expired under pg_cdc 0.1.0, or under an earlier key of the source, with no "
                             "record of the source rows behind them.",
             .hint = "Remove the model with cdc_drop(drop_data => true), and declare it again. It then has only what "
                     "the retained history gives it."});
    }
}

} // namespace cdc::model
