#include "model/vault/former_inputs.hpp"

#include "catalog/relations.hpp"
#include "model/base/foreign_code.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/engine/provenance.hpp"
#include "model/vault/loads.hpp"
#include "model/vault/referrers.hpp"
#include "model/vault/vault_key.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::model {
namespace {

// The columns of a captured table from which a hub has, or once had, its keys.
struct KeySource {
    catalog::Instance table;
    Vector<pg::Column> columns;
};

Vector<KeySource> key_sources_of(const Definition& hub) {
    Vector<KeySource> sources;
    for (const FormerInput& input : hub.state.former_inputs) {
        if (const std::optional<catalog::Object> table = catalog::find_object(input.source)) {
            KeySource source{catalog::get_instance(table->id), {}};
            for (const int32 ordinal : input.ordinals) {
                if (static_cast<std::size_t>(ordinal) <= source.table.columns.size()) {
                    source.columns.push_back(source.table.columns[ordinal - 1].column());
                }
            }
            sources.push_back(source);
        }
    }
    for (const Input& input : hub.inputs) {
        if (const std::optional<catalog::Object> table = catalog::find_object(input.source())) {
            sources.push_back({catalog::get_instance(table->id), origin_of(*table).columns_named(input.key)});
        }
    }
    const auto is_of_another_key = [&](const KeySource& source) {
        return source.columns.size() != hub.key_names.size();
    };
    sources.erase(std::remove_if(sources.begin(), sources.end(), is_of_another_key), sources.end());
    return sources;
}

// A query for the hub's keys in those versions of a table that meet a condition.
Sql keys_in(const VaultKey& key, const KeySource& source, const Sql& condition) {
    Vector<Sql> parts;
    for (const pg::Column& column : source.columns) {
        require_own_code(column, Handling::keyed);
        parts.push_back(key.columns[parts.size()].normal(column_of("s", column.name)));
    }
    const auto in = [&](const Sql& versions) {
        return sql("SELECT {key} FROM (SELECT * FROM {versions}) s WHERE {condition}",
                   {{"key", key.key_of(parts)}, {"versions", versions}, {"condition", condition}});
    };
    return in(pg::name_of(source.table.current_table)) + " UNION ALL " + in(store::closed_versions(source.table));
}

// A key that another table's row was the first to hold is that row's, even if its history has expired.
Sql keys_of_that_row_alone(const VaultKey& key, const catalog::Instance& table, const Sql& is_forgotten,
                           const Vector<int32>& ordinals) {
    const VaultTable& hub = key.table;
    Vector<Sql> own;
    Vector<Sql> others;
    for (const KeySource& source : key_sources_of(hub.definition)) {
        const auto is_part = [&](int32 ordinal) {
            return pg::find_column(source.columns, table.columns[ordinal - 1].name) != nullptr;
        };
        const bool is_its_table =
            source.table.id == table.id && (ordinals.empty() || std::ranges::any_of(ordinals, is_part));
        if (is_its_table) {
            own.push_back(keys_in(key, source, is_forgotten));
        }
        others.push_back(keys_in(key, source, is_its_table ? "NOT (" + is_forgotten + ")" : Sql("true")));
    }
    Strings labels;
    for (const Input& input : hub.definition.inputs) {
        if (input.source() != catalog::get_object(table.id).name) {
            labels.push_back(input.label);
        }
    }
    return own.empty() ? Sql()
                       : sql(R"(
        SELECT {key} FROM ONLY {hub} t
        WHERE {key} IN ({own}) AND {key} <> {ghost} AND {record_source} <> ALL ({labels})
          AND NOT EXISTS (SELECT FROM ({others}) other (key) WHERE other.key = {key}))",
                             {{"key", column_of("t", hub.key())},
                              {"hub", hub.table()},
                              {"own", join(own, " UNION ALL ")},
                              {"ghost", hub.ghost_literal()},
                              {"record_source", column_of("t", hub.column("record_source"))},
                              {"labels", array_of(labels)},
                              {"others", join(others, " UNION ALL ")}});
}

// The other tables of a hub with a sequence go by the business key.
void remove_row(const VaultTable& hub, const pg::Value& key) {
    const Vector<pg::Column> columns = hub.row_columns();
    for (const char* role : {provenance_role, loads_role, validity_role, "table"}) {
        if (const Oid table = catalog::find_relation(hub.object.id, role); table != InvalidOid) {
            pg::execute(sql("DELETE FROM ONLY {table} t USING {hub} h WHERE {key} = $1 AND {same}",
                            {{"table", pg::name_of(table)},
                             {"hub", hub.table()},
                             {"key", column_of("h", hub.key())},
                             {"same", pg::same_key(columns, "h", "t")}}),
                        {key});
        }
    }
}

} // namespace

Vector<catalog::Object> hubs_once_fed_by(const catalog::Object& table) {
    Vector<catalog::Object> hubs;
    for (const catalog::Object& hub : catalog::objects_of_kind("hub")) {
        const Vector<FormerInput> inputs = ModelState::of(hub).former_inputs;
        if (std::any_of(inputs.begin(), inputs.end(),
                        [&](const FormerInput& each) { return each.source == table.name; })) {
            hubs.push_back(hub);
        }
    }
    return hubs;
}

int64 forget_former_keys(const catalog::Object& hub, const catalog::Instance& table, const Sql& is_forgotten,
                         const Vector<int32>& ordinals) {
    const VaultKey key{VaultTable(hub)};
    const Sql keys = keys_of_that_row_alone(key, table, is_forgotten, ordinals);
    if (keys.empty()) {
        return 0;
    }
    int64 removed = 0;
    for (const pg::Row& row : pg::query(keys)) {
        if (const pg::Value value{key.table.key_type().type, row.datum(0)};
            !is_referred_to(key.table, value.datum, pg::See::statement)) {
            remove_row(key.table, value);
            ++removed;
        }
    }
    if (removed > 0) {
        start_readers_over(hub.id);
    }
    return removed;
}

} // namespace cdc::model
