// Bridge tables: for each date, the keys along every way that led through some links then.
#include "model/kind/kinds.hpp"
#include "model/vault/snapshots.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

constexpr std::size_t max_path_length = 31;

// The references of a link by which a path enters and leaves it. A hub that the link has twice is entered by the first
// role, and left by the next, unless the path says `hub AS role`.
std::pair<std::size_t, std::size_t> crossing(const catalog::Object& link, const Reference& from, const Reference& to) {
    const Vector<Reference> roles = Definition::of(link).references;
    const auto find = [&](const String& hub, const String& role, std::size_t other) {
        std::optional<std::size_t> found;
        for (std::size_t i = 0; i < roles.size(); ++i) {
            if (roles[i].model == hub && i != other && (!found || roles[i].role == role)) {
                found = i;
            }
        }
        if (!found) {
            pg::fail(ERRCODE_INVALID_FOREIGN_KEY,
                     text("{} does not lead from \"{}\" to \"{}\"", link.display(), from.model, to.model));
        }
        return *found;
    };
    const auto named = std::find_if(roles.begin(), roles.end(), [&](const Reference& each) {
        return each.model == to.model && each.role == to.role;
    });
    const bool is_exit_named = named != roles.end() && from.role != to.role;
    const std::size_t entry = find(from.model, from.role, is_exit_named ? named - roles.begin() : roles.size());
    return {entry, find(to.model, to.role, entry)};
}

String free_role(const Definition& definition, const String& wanted) {
    String role = wanted;
    const auto is_taken = [&](const Reference& other) { return other.role == role; };
    for (int n = 2; std::any_of(definition.references.begin(), definition.references.end(), is_taken); ++n) {
        role = text("{}_{}", wanted, n);
    }
    return role;
}

void define_bridge(const Declaration& declaration, Definition& definition) {
    const Strings path = declaration.request.arguments.list("path");
    if (path.size() < 3 || path.size() % 2 == 0 || path.size() > max_path_length) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("path must be hub, link, hub and so on, 3 to {} in all", max_path_length));
    }
    catalog::Object last;
    for (std::size_t i = 0; i < path.size(); ++i) {
        const ReferenceClause clause = read_reference(path[i]);
        const catalog::Object model =
            named_model(clause.model, {i % 2 == 0 ? hub_kind.name : link_kind.name}, declaration.owner);
        if (!clause.columns.empty()) {
            pg::fail(ERRCODE_SYNTAX_ERROR, text("\"{}\" is not a step of a path", path[i]),
                     {.hint = "Write it as 'model' or 'model AS role'."});
        }
        if (i == 0) {
            define_snapshots(declaration.request, model, definition);
        }
        String role = role_of(clause, Definition::of(model));
        if (i > 0 && i % 2 == 0) {
            const std::size_t exit = crossing(last, definition.references[i - 2], {model.name, role}).second;
            role = clause.role.empty() ? Definition::of(last).references[exit].role : role;
        }
        add_reference(definition, model, free_role(definition, role));
        last = model;
    }
}

class Bridge final : public SnapshotTable {
public:
    Bridge(const catalog::Object& model, const Definition& definition)
        : SnapshotTable(model, definition), path_(definition.references) {
        for (std::size_t i = 1; i < tables_.size(); ++i) {
            const std::size_t column =
                layout.add_housekeeping(definition, key_column_for(path_[i].role), tables_[i].key_type().type);
            if (tables_[i].is_link()) {
                layout.ties.push_back(column);
                layout.columns.back().is_required = true;
            }
        }
    }

private:
    // A change that is older than the last date is rare, so it makes every key be recomputed.
    Vector<Sql> late_keys(const Sql& last_date) const override {
        Vector<Sql> found;
        for (const VaultTable& table : tables_) {
            if (const std::optional<Sql> changes = table.is_link() ? table.changes(model_.id) : std::nullopt) {
                const Sql first = sql("(SELECT min(hdr__since) FROM ({changes}) c)", {{"changes", *changes}});
                found.push_back(all_keys(first) + " AND " + first + " <= " + last_date);
            }
        }
        return found;
    }

    // A way that comes to a ghost goes no further.
    Sql rows_of_key() const override {
        Sql at = column_of("k", layout.name(0));
        Sql values = at + ", d.date";
        Sql joins;
        for (std::size_t i = 1; i < tables_.size(); i += 2) {
            const VaultTable& link = tables_[i];
            const auto [entry, exit] = crossing(link.object, path_[i - 1], path_[i + 1]);
            const Sql alias = sql("l{n}", {{"n", i}});
            joins += sql(", LATERAL (SELECT * FROM {link} l WHERE {entry} = {at} AND {at} <> {ghost} AND {is_present} "
                         "OFFSET 0) {alias}",
                         {{"link", link.table()},
                          {"entry", column_of("l", link.role_column(entry))},
                          {"at", at},
                          {"ghost", tables_[i - 1].ghost_literal()},
                          {"is_present", link.is_present("l", "d.date")},
                          {"alias", alias}});
            at = column_of(alias, link.role_column(exit));
            values += Sql(", ") + column_of(alias, link.key()) + ", " + at;
        }
        return sql("SELECT {values} FROM {dates} {joins} WHERE {is_wanted}",
                   {{"values", values}, {"dates", dates()}, {"joins", joins}, {"is_wanted", is_wanted()}});
    }

    const Vector<Reference>& path_;
};

Design* design_bridge(const catalog::Object& model, const Definition& definition) {
    return pg::make<Bridge>(model, definition);
}

} // namespace

const Kind bridge_kind{.name = "bridge", .define = define_bridge, .design = design_bridge, .follows_references = true};

} // namespace cdc::model
