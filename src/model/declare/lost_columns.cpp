#include "model/declare/lost_columns.hpp"

#include "capture/commit_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "model/base/column_uses.hpp"
#include "model/kind/kinds.hpp"
#include "store/erase/named.hpp"
#include "store/schema/gaps.hpp"

namespace cdc::model {
namespace {

bool reads_dropped_column(const Input& input) {
    return std::any_of(input.tables.begin(), input.tables.end(), [](const Reading& table) {
        const std::optional<catalog::Object> source = catalog::find_object(table.source);
        // The running command may have dropped the store, whose catalog rows go only afterwards.
        const bool is_stored =
            source && pg::relation_exists(catalog::find_relation(source->id, catalog::role::changes));
        const std::optional<catalog::Instance> instance = is_stored ? catalog::find_instance(source->id) : std::nullopt;
        return instance && std::any_of(table.ordinals.begin(), table.ordinals.end(),
                                       [&](int32 ordinal) { return instance->columns.at(ordinal - 1).dropped; });
    });
}

// Whether a definition reads a column whose past is unknown where the earlier one read another of the same name.
bool loses_known_values(const Definition& earlier, const Definition& definition) {
    const auto has_read = [&](const String& source, const catalog::StoredColumn& column) {
        const auto reads_ordinal = [&](const Input& input) {
            return std::any_of(input.tables.begin(), input.tables.end(), [&](const Reading& table) {
                return table.source == source && contains(table.ordinals, column.ordinal);
            });
        };
        return mentions_column(earlier, source, column.name) &&
               std::none_of(earlier.inputs.begin(), earlier.inputs.end(), reads_ordinal);
    };
    for (const Input& input : definition.inputs) {
        for (const Reading& table : input.tables) {
            const std::optional<catalog::Object> source = catalog::find_object(table.source);
            for (const store::Gap& gap : source ? store::gaps_of(source->id) : Vector<store::Gap>()) {
                if (contains(table.ordinals, gap.ordinal) &&
                    has_read(table.source, catalog::get_instance(source->id).columns.at(gap.ordinal - 1))) {
                    return true;
                }
            }
        }
    }
    return false;
}

// The values that a definition computes from a stored column.
Strings values_from(const Definition& definition, const String& source, const catalog::StoredColumn& column) {
    Strings names;
    const Input& input = definition.inputs.front();
    for (std::size_t i = 0; i < input.tables.size(); ++i) {
        if (input.tables[i].source == source && contains(input.tables[i].ordinals, column.ordinal)) {
            const Strings more = values_reading(input, i, {store::source_name_of(column)});
            names.insert(names.end(), more.begin(), more.end());
        }
    }
    return names;
}

} // namespace

bool has_lost_column(const Definition& definition) {
    return std::any_of(definition.inputs.begin(), definition.inputs.end(), reads_dropped_column);
}

// A value that is gone takes its column along, except from an adopted table and from a satellite's hashes.
void note_former_values(const catalog::Object& model, const Definition& earlier, Definition& definition) {
    const bool keeps_traces = earlier.state.adopted_at || model.kind == satellite_kind.name;
    for (const Reading& table : earlier.inputs.empty() ? Vector<Reading>() : earlier.inputs.front().tables) {
        const std::optional<catalog::Object> source = catalog::find_object(table.source);
        const std::optional<catalog::Instance> instance = source ? catalog::find_instance(source->id) : std::nullopt;
        for (const int32 ordinal : instance ? table.ordinals : Vector<int32>()) {
            if (ordinal > std::ssize(instance->columns)) {
                continue; // another instance has taken the name
            }
            const Strings still = values_from(definition, table.source, instance->columns[ordinal - 1]);
            for (const String& name : values_from(earlier, table.source, instance->columns[ordinal - 1])) {
                if (can_be_blank(name) && !contains(still, name) &&
                    (keeps_traces || definition.inputs.front().find_value(name) != nullptr)) {
                    definition.state.former_values.push_back({name, table.source, ordinal, GetCurrentTimestamp()});
                }
            }
        }
    }
}

void note_lost_column(catalog::Object& model) {
    Definition definition = Definition::of(model);
    if (!definition.state.lost_column_at && has_lost_column(definition)) {
        definition.state.lost_column_at = GetCurrentTimestamp();
        model.definition = definition.to_json();
    }
}

// The rows are right until the column was lost, or until the first change that the model has yet to read.
void keep_known_values(const catalog::Object& model, const Definition& earlier, Definition& definition) {
    definition.state.lost_column_at.reset();
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(model.id);
    if (!cursor || !loses_known_values(earlier, definition)) {
        return;
    }
    const pg::LatestSnapshot snapshot;
    TimestampTz until = earlier.state.lost_column_at.value_or(DT_NOBEGIN);
    for (const ObjectId table : catalog::tables_behind(model)) {
        until = std::min(until, capture::first_commit(table, {cursor->lsn, last_lsn}, snapshot).value_or(until));
    }
    definition.state.known_until = std::max(until, cursor->lsn + 1);
}

} // namespace cdc::model
