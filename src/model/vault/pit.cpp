// Point-in-time tables: for each key and date, the row of each satellite that held then.
#include "core/names.hpp"
#include "model/kind/kinds.hpp"
#include "model/vault/snapshots.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

bool is_history_of(const catalog::Object& model, const catalog::Object& parent) {
    if (model.kind != satellite_kind.name) {
        return false;
    }
    const Definition definition = Definition::of(model);
    return definition.references.front().model == parent.name && definition.settings.is_historized;
}

Strings satellites_named(const Declaration& declaration, const catalog::Object& parent) {
    Strings names = declaration.request.arguments.list("satellites");
    if (declaration.request.arguments.has("satellites")) {
        return names;
    }
    if (const Definition* repeated = declaration.repeated()) {
        const Strings reads = repeated->reads();
        return {std::next(reads.begin()), reads.end()};
    }
    for (const ObjectId id : catalog::dependents_of(parent.id)) {
        if (const catalog::Object model = catalog::get_object(id); is_history_of(model, parent)) {
            names.push_back(model.name);
        }
    }
    return names;
}

void define_pit(const Declaration& declaration, Definition& definition) {
    const catalog::Object parent =
        named_model(declaration.request.required("parent"), {hub_kind.name, link_kind.name}, declaration.owner);
    define_snapshots(declaration.request, parent, definition);
    add_reference(definition, parent, Definition::of(parent).stem);
    for (const String& name : satellites_named(declaration, parent)) {
        const catalog::Object satellite = named_model(name, {satellite_kind.name}, declaration.owner);
        if (!is_history_of(satellite, parent)) {
            pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                     text("{} is not a historized satellite of {}", satellite.display(), parent.display()));
        }
        const String role = pg::parse_name(satellite.name).back();
        for (const Reference& other : definition.references) {
            if (other.role == role) {
                pg::fail(ERRCODE_DUPLICATE_COLUMN,
                         text("{} and {} would both give the PIT table a column \"{}\"", other.model, satellite.name,
                              key_column_for(role)),
                         {.hint = "List each satellite once, and give those of one name a PIT table each."});
            }
        }
        add_reference(definition, satellite, role);
    }
    if (definition.references.size() == 1) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("a PIT table needs a historized satellite of {}", parent.display()));
    }
}

class Pit final : public SnapshotTable {
public:
    Pit(const catalog::Object& model, const Definition& definition) : SnapshotTable(model, definition) {
        for (std::size_t i = 1; i < tables_.size(); ++i) {
            const String& role = definition.references[i].role;
            layout.add_housekeeping(definition, key_column_for(role), tables_.front().key_type().type);
            layout.add_housekeeping(definition, generated_name("", role, "_load_date"), TIMESTAMPTZOID);
        }
    }

private:
    // A new key gets every date.
    Vector<Sql> late_keys(const Sql& last_date) const override {
        Vector<Sql> found;
        for (const VaultTable& table : tables_) {
            if (const std::optional<Sql> changes = table.changes(model_.id)) {
                found.push_back(sql(table.is_satellite()
                                        ? "SELECT {key}, hdr__since FROM ({changes}) c WHERE hdr__since <= {last}"
                                        : "SELECT {key}, timestamptz '-infinity' FROM ({changes}) c",
                                    {{"key", Identifier{table.key()}}, {"changes", *changes}, {"last", last_date}}));
            }
        }
        return found;
    }

    // Of a multi-active satellite, the newest of the rows that held.
    static Sql load_date_in(const VaultTable& satellite, const Sql& key) {
        return sql(
            satellite.extra_key().empty()
                ? "SELECT CASE WHEN NOT {is_deleted} THEN {start} END FROM {table} p WHERE {own} = {key} AND {start} "
                  "<= d.date "
                  "ORDER BY {start} DESC LIMIT 1"
                : "SELECT max({start}) FROM {periods} WHERE {own} = {key} AND {start} <= d.date AND {end} > d.date",
            {{"is_deleted", column_of("p", satellite.column("is_deleted"))},
             {"start", satellite.period_start()},
             {"end", satellite.period_end()},
             {"table", satellite.table()},
             {"periods", satellite.periods()},
             {"own", column_of("p", satellite.key())},
             {"key", key}});
    }

    Sql rows_of_key() const override {
        const VaultTable& parent = tables_.front();
        const Sql key = column_of("k", layout.name(0));
        Sql values;
        Sql joins;
        for (std::size_t i = 1; i < tables_.size(); ++i) {
            values +=
                sql(", CASE WHEN s{n}.date IS NULL THEN {ghost} ELSE {key} END, coalesce(s{n}.date, {ghost_date})",
                    {{"n", i},
                     {"ghost", parent.ghost_literal()},
                     {"key", key},
                     {"ghost_date", time_literal(ghost_load_date)}});
            joins += sql(" LEFT JOIN LATERAL ({query}) s{n} (date) ON true",
                         {{"query", load_date_in(tables_[i], key)}, {"n", i}});
        }
        return sql(
            "SELECT {key}, d.date {values} FROM {dates} {joins} WHERE {is_wanted}",
            {{"key", key}, {"values", values}, {"dates", dates()}, {"joins", joins}, {"is_wanted", is_wanted()}});
    }
};

Design* design_pit(const catalog::Object& model, const Definition& definition) {
    return pg::make<Pit>(model, definition);
}

} // namespace

const Kind pit_kind{.name = "pit", .define = define_pit, .design = design_pit, .follows_references = true};

} // namespace cdc::model
