#include "model/fact/timed_definition.hpp"

#include "model/base/column_uses.hpp"
#include "model/base/every.hpp"
#include "model/base/timed_columns.hpp"
#include "model/fact/fact_definition.hpp"
#include "core/ascii.hpp"
#include "pg/error.hpp"
#include "pg/tokens.hpp"

namespace cdc::model {
namespace {

void require_history(const Input& input) {
    for (const Reading& table : input.tables) {
        const catalog::Object source = catalog::find_object(table.source).value();
        if (const Origin& origin = origin_of(source); !origin.keeps_history) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is not historized", origin.object.display()),
                     {.detail = "Snapshots and milestones are computed from history."});
        }
    }
}

// A snapshot that has outlived its source's history can't be computed again when the vault forgets a row.
void require_forgettable_lookups(const Input& input) {
    const auto is_vault = [](const Reading& table) { return catalog::find_object(table.source).value().is_model(); };
    if (const auto lookup = std::ranges::find_if(input.tables, is_vault);
        lookup != input.tables.begin() && lookup != input.tables.end()) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("snapshots of a table cannot look up {}", lookup->source),
                 {.detail = "cdc_forget could not erase the vault's values from old snapshots.",
                  .hint = "Refer to a dimension on it, or look up the table that it is loaded from."});
    }
}

} // namespace

TimedDefinition::TimedDefinition(const Declaration& declaration, Definition& definition)
    : declaration_(declaration), definition_(definition) {
    const catalog::Options& arguments = declaration.request.arguments;
    definition.settings.every = arguments.interval("every");
    if (definition.settings.every) {
        require_countable(*definition.settings.every);
        definition.state.next_run = GetCurrentTimestamp(); // so that the fill reaches the present
        names_.push_back(definition.housekeeping_name("snapshot_date"));
        reserved_names_.emplace_back(snapshot_date_column);
    }
    for (const String& written : arguments.list("milestones")) {
        const String& name = milestones_.emplace_back(read_milestone(written)).name;
        if (contains(names_, name) || is_reserved(name)) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("a milestone cannot be called \"{}\"", name),
                     {.detail = is_reserved(name) ? "The name is reserved." : "The fact has that name already."});
        }
        names_.push_back(name);
    }
}

// The name is needed before any expression can be resolved, since lookups and the filter may use it.
TimedDefinition::Milestone TimedDefinition::read_milestone(const String& written) {
    const Vector<StringView> tokens = pg::scan_tokens(written);
    if (tokens.size() < 3 || lower_case(tokens[tokens.size() - 2]) != "as") {
        pg::fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a milestone", written),
                 {.hint = "Write it as 'condition AS name'."});
    }
    return {String(written.view().substr(0, tokens[tokens.size() - 2].data() - written.data())),
            pg::parse_identifier(String(tokens.back()))};
}

// The times that are older than the retained history are stored by this number. So a condition keeps its number when
// the fact is replaced, and a new condition takes none that the earlier definition had.
int32 TimedDefinition::number_for(const String& condition, const Input& input) const {
    int32 highest = 0;
    for (const Input* each :
         {declaration_.earlier != nullptr ? &declaration_.earlier->inputs.front() : &input, &input}) {
        for (const Mapping& value : each->values) {
            if (is_milestone(value) && value.expression == condition && each->source() == input.source() &&
                input.find_value(value.name) == nullptr) {
                return milestone_number(value);
            }
            highest = std::max(highest, is_milestone(value) ? milestone_number(value) : 0);
        }
    }
    return highest + 1;
}

void TimedDefinition::add_values(Resolver& resolver) {
    Input& input = resolver.input();
    const auto as_written = [](const String& name) { return Sql(Identifier{name}).text(); };

    // The table has the timed columns anyway, so the call may list them among the attributes.
    const auto is_repeated = [&](const Mapping& value) {
        return contains(names_, value.name) && value.expression == quote_identifier(value.name.c_str());
    };
    input.values.erase(std::remove_if(input.values.begin(), input.values.end(), is_repeated), input.values.end());
    auto place = std::ranges::count_if(input.values, &Mapping::is_attribute);
    for (const Milestone& milestone : milestones_) {
        input.values.insert(input.values.begin() + place++,
                            Mapping{milestone.name, resolver.deparsed(as_written(milestone.name))});
        resolver.add_condition({}, milestone.condition);
        Mapping& condition = input.values.back();
        if (reads_columns(condition.expression, input, 0, names_)) {
            pg::fail(ERRCODE_INVALID_COLUMN_REFERENCE,
                     text("the condition of milestone \"{}\" reads a milestone or the snapshot's date", milestone.name),
                     {.hint = "Write it on the columns of the source and the lookups."});
        }
        condition.name = milestone_value(number_for(condition.expression, input));
        reserved_names_.push_back(milestone_column(condition));
    }
    const Input conditions = milestone_conditions(input);
    for (const Reading& table : conditions.tables) {
        if (table.is_as_of || reads_columns(table.condition, input, 0, names_)) {
            pg::fail(ERRCODE_INVALID_COLUMN_REFERENCE, text("a milestone cannot read lookup \"{}\"", table.alias),
                     {.detail = "The row that it finds depends on event_time, a milestone or the snapshot's date.",
                      .hint = "Look the table up once more, under another alias and by the source's columns alone."});
        }
    }
    if (definition_.settings.every && !declaration_.request.arguments.has("event_time")) {
        resolver.add_time(event_time_value, as_written(names_.front()));
    }
    if (!names_.empty()) {
        require_history(input);
    }
    if (definition_.settings.every) {
        require_forgettable_lookups(input);
    }
}

void TimedDefinition::finish() const {
    for (std::size_t i = 0; i < names_.size(); ++i) {
        definition_.rename_column(definition_.inputs.front().source(), names_[i], reserved_names_[i]);
    }
}

} // namespace cdc::model
