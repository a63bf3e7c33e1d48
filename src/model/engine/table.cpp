#include "model/engine/table.hpp"

#include "core/names.hpp"
#include "model/engine/alterations.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/base/kept_versions.hpp"
#include "model/engine/target.hpp"
#include "pg/error.hpp"
#include "generated/generate.hpp"
#include "model/base/vault_readers.hpp"
#include "model/engine/foreign_keys.hpp"
#include "model/engine/internal_tables.hpp"
#include "store/schema/long_values.hpp"

extern "C" {
#include "commands/defrem.h"
}

namespace cdc::model {
namespace {

void require_distinct_names(const Plan& plan, const Layout& layout) {
    Map<String, bool> is_housekeeping;
    for (const LayoutColumn& column : layout.columns) {
        const auto [other, is_new] = is_housekeeping.emplace(column.field.name, !column.default_name.empty());
        if (!is_new) {
            pg::fail(
                ERRCODE_DUPLICATE_COLUMN,
                text("{} would have two columns called \"{}\"", plan.object.display(), column.field.name),
                {.hint = other->second || !column.default_name.empty()
                             ? "Rename an attribute with 'column AS name', or a housekeeping column with column_names."
                             : "List each column once, or rename an attribute with 'column AS name'."});
        }
    }
}

void check_layouts(const Plan& plan) {
    Strings known;
    for (const Layout* layout : plan.layouts()) {
        for (const LayoutColumn& column : layout->columns) {
            if (!column.default_name.empty() && !contains(known, column.default_name)) {
                known.push_back(column.default_name);
            }
        }
    }
    for (const auto& [default_name, name] : plan.definition.column_names) {
        if (!contains(known, default_name)) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN,
                     text("{} has no housekeeping column \"{}\"", plan.object.display(), default_name),
                     {.hint = text("column_names can rename {}.", join(known))});
        }
    }
    for (const Layout* layout : plan.layouts()) {
        require_distinct_names(plan, *layout);
    }
}

// For a relation that the model doesn't have yet.
QualifiedName name_beside(const Plan& plan, const char* role) {
    QualifiedName name = default_name(plan, role);
    if (catalog::find_relation(plan.object.id, role) == InvalidOid) {
        const bool is_table = !is_internal_role(role) && get_rel_relkind(pg::find_relation(name)) == RELKIND_RELATION;
        generated::require_free_name(name, is_table ? text("If it is left of an earlier model, remove it with DROP "
                                                           "TABLE {}. Otherwise choose another name for the model.",
                                                           name.display())
                                                    : String("Choose another name for the model."));
    }
    return name;
}

QualifiedName name_for_table(const Plan& plan, const char* role) {
    return is_internal_role(role) ? claim_internal_name(plan.object.id, role) : name_beside(plan, role);
}

// The free space lets a row that changes stay on its page.
void create_from_layout(const Plan& plan, const Layout& layout, const QualifiedName& name, Oid owner) {
    Vector<Sql> columns;
    for (std::size_t i = 0; i < layout.columns.size(); ++i) {
        columns.push_back(column_declaration(layout, i));
    }
    generated::create_relation(plan.object.id, layout.role, owner, name,
                               sql("CREATE TABLE {name} ({columns}) WITH (fillfactor = {percent})",
                                   {{"name", name}, {"columns", join(columns)}, {"percent", layout.fill_factor}}),
                               layout.comment);
}

bool has_index(const Plan& plan, const Layout& layout, const Columns& columns) {
    return find_index_on(pg::OpenRelation(plan.table(layout), AccessShareLock), layout, columns) != InvalidOid;
}

void index_columns(const Plan& plan, const Layout& layout, const Sql& kind_of_index, const Columns& columns) {
    const Oid table = plan.table(layout);
    store::create_index(
        table, sql("CREATE {index} ON {table} ({columns})", {{"index", kind_of_index},
                                                             {"table", pg::name_of(table)},
                                                             {"columns", column_list(layout.names(columns))}}));
}

// In two steps, since only the table's owner may evaluate its constraints, and may be unable to make the index.
void add_primary_key(const Plan& plan, const Layout& layout, const Columns& columns) {
    const Oid table = plan.table(layout);
    const String index = ChooseRelationName(get_rel_name(table), nullptr, "pkey", get_rel_namespace(table), true);
    index_columns(plan, layout, Sql("UNIQUE INDEX ") + Identifier{index}, columns);
    generated::run_as_owner(table, sql("ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {index}",
                                       {{"table", pg::name_of(table)}, {"index", Identifier{index}}}));
}

void identify_by_whole_row(Oid table) {
    generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " REPLICA IDENTITY FULL");
}

// Versions that a conversion has made equal stay apart only while the model computes the same values.
bool computes_the_same(const Definition& earlier, const Definition& definition) {
    const auto is_kept = [&](const Mapping& value) {
        const Mapping* kept = definition.inputs.front().find_value(value.name);
        return kept != nullptr && kept->expression == value.expression;
    };
    return pg::to_json(earlier.settings) == pg::to_json(definition.settings) &&
           std::all_of(earlier.inputs.front().values.begin(), earlier.inputs.front().values.end(), is_kept);
}

// A table without a primary key or a replica identity couldn't be updated under a publication of all tables.
void ensure_row_index(const Plan& plan, const Layout& layout) {
    const Columns identity = layout.identity();
    if (has_index(plan, layout, identity)) {
        return;
    }
    const bool is_primary = !layout.primary_key && std::all_of(identity.begin(), identity.end(), [&](std::size_t i) {
        return layout.columns[i].is_required || layout.time == i;
    });
    if (is_primary) {
        add_primary_key(plan, layout, identity);
        return;
    }
    index_columns(plan, layout, layout.is_adopted ? Sql("INDEX") : Sql("UNIQUE INDEX"), identity);
    if (!layout.primary_key) {
        identify_by_whole_row(plan.table(layout));
    }
}

void ensure_ghost(const Plan& plan, const Layout& layout) {
    if (layout.ghost.empty()) {
        return;
    }
    const auto literal = [&](std::size_t i) {
        const Cell cell = layout.ghost[i];
        return cell.isnull ? Sql("NULL") : Sql(Literal{pg::to_text(layout.columns[i].field.type.type, cell.value)});
    };
    Columns all(layout.columns.size());
    std::iota(all.begin(), all.end(), 0);
    const Sql table = pg::name_of(plan.table(layout));
    const std::size_t first = layout.primary_key.value_or(layout.key.front());
    const Sql is_ghost = Sql(Identifier{layout.name(first)}) + " = " + literal(first);
    if (pg::execute("SELECT FROM " + table + " WHERE " + is_ghost) == 0) {
        pg::execute(
            sql("INSERT INTO {table} ({columns}) VALUES ({values})",
                {{"table", table}, {"columns", column_list(layout.names(all))}, {"values", join_each(all, literal)}}));
    }
}

bool is_view(const catalog::RelationUse& use) {
    return get_rel_relkind(use.relation) == RELKIND_VIEW;
}

Fields journaled_fields(const Plan& plan) {
    for (const Layout* layout : plan.layouts()) {
        if (const Columns columns = layout->journaled(); !columns.empty()) {
            return layout->fields(columns);
        }
    }
    return {};
}

void reshape_journal(const Plan& plan) {
    const Oid journal = catalog::find_relation(plan.object.id, journal_role);
    if (journal == InvalidOid) {
        return;
    }
    const Vector<pg::Column> columns = pg::columns_of(journal);
    const Fields fields = journaled_fields(plan);
    const auto is_same = [](const pg::Column& column, const Field& field) {
        return column.name == field.name && column.type == field.type;
    };
    if (columns.size() < 2 || !std::equal(columns.begin() + 2, columns.end(), fields.begin(), fields.end(), is_same)) {
        generated::drop_relations({{journal, plan.object.id, journal_role}}, false);
        create_journal(plan);
        start_readers_over(plan.object.id);
    }
}

void drop_other_tables(const Plan& plan) {
    const Vector<const Layout*> layouts = plan.layouts();
    for (const catalog::RelationUse& use : catalog::relations_of(plan.object.id)) {
        const auto is_its = [&](const Layout* layout) { return use.role == layout->role; };
        if (!is_view(use) && use.role != journal_role && std::none_of(layouts.begin(), layouts.end(), is_its)) {
            generated::drop_relations({use}, false);
        }
    }
}

Strings types_read_by(const Plan& plan) {
    return plan.design.stages.front().timelines->read_types();
}

} // namespace

QualifiedName default_name(const Plan& plan, const char* role) {
    const QualifiedName table = pg::name_of(table_of(plan.object));
    return {table.schema, generated_name("", table.name, text("_{}", role))};
}

void create_table(const Plan& plan, const QualifiedName& name) {
    check_layouts(plan);
    create_from_layout(plan, *plan.layouts().front(), name, GetUserId());
}

// Views are taken out of the way only if there is something to change, and before their table, as a reader locks them.
void reshape_tables(Plan& plan, const Definition& earlier) {
    check_layouts(plan);
    drop_unwanted_keys(plan.object, plan.definition);
    const Oid owner = catalog::owner_of(plan.object);
    bool is_stub = false;
    std::optional<VaultReaders> readers;
    const auto stub_views = [&] {
        if (!readers) {
            readers.emplace(plan.object);
        }
        for (const catalog::RelationUse& use : catalog::relations_of(plan.object.id)) {
            if (!is_stub && is_view(use)) {
                generated::stub_view(use.relation);
            }
        }
        is_stub = true;
    };
    ModelState state = plan.definition.state;
    for (const Layout* layout : plan.layouts()) {
        if (catalog::find_relation(plan.object.id, layout->role) == InvalidOid) {
            create_from_layout(plan, *layout, name_for_table(plan, layout->role), owner);
        } else {
            alter_columns(plan, *layout, earlier, stub_views);
        }
        ensure_row_index(plan, *layout);
        ensure_ghost(plan, *layout);
        note_columns(*layout, state);
    }
    for (const View& view : plan.design.views()) {
        if (is_stub || &earlier != &plan.definition ||
            catalog::find_relation(plan.object.id, view.role) == InvalidOid) {
            generated::define_view(plan.object.id, view.role, owner, name_beside(plan, view.role), view.query,
                                   view.comment);
        }
    }
    drop_other_tables(plan);
    reshape_journal(plan);
    if (state.converted_until && !computes_the_same(earlier, plan.definition)) {
        state.converted_until.reset();
    }
    state.read_types = types_read_by(plan);
    plan.definition.state = state;
    plan.save();
    if (readers) {
        readers->resolve_again([](ObjectId reader) { catalog::lock_object(reader); });
    }
}

void refresh_views(const Plan& plan) {
    for (const View& view : plan.design.views()) {
        if (catalog::find_relation(plan.object.id, view.role) != InvalidOid) {
            generated::define_view(plan.object.id, view.role, catalog::owner_of(plan.object),
                                   name_beside(plan, view.role), view.query, view.comment);
        }
    }
}

void index_filled_tables(const Plan& plan, const Stage& stage) {
    for (const Rules* rules : stage.tables) {
        for (const Columns& columns : rules->layout.indexes) {
            if (!has_index(plan, rules->layout, columns)) {
                index_columns(plan, rules->layout, "INDEX", columns);
            }
        }
    }
}

void analyze_unless_busy(Oid table) {
    if (ConditionalLockRelationOid(table, ShareUpdateExclusiveLock)) {
        pg::execute(Sql("ANALYZE ") + pg::name_of(table));
    }
}

void create_journal(const Plan& plan) {
    const QualifiedName name = name_for_table(plan, journal_role);
    const auto declaration = [](const Field& field) {
        return pg::Column{.name = field.name, .type = field.type}.declaration();
    };
    generated::create_relation(
        plan.object.id, journal_role, catalog::owner_of(plan.object), name,
        sql("CREATE TABLE {name} (hdr__batch bigint NOT NULL, hdr__sign smallint NOT NULL, {columns})",
            {{"name", name}, {"columns", join_each(journaled_fields(plan), declaration)}}),
        text("Internal: the changes to {} that the models built on it have yet to read", plan.object.name));
    const Oid journal = table_of(plan.object, journal_role);
    store::create_index(journal, sql("CREATE INDEX ON {name} (hdr__batch)", {{"name", name}}));
    identify_by_whole_row(journal);
}

bool types_have_changed(const Plan& plan) {
    if (plan.definition.state.read_types != types_read_by(plan)) {
        return true;
    }
    const Vector<const Layout*> layouts = plan.layouts();
    return std::any_of(layouts.begin(), layouts.end(), [&](const Layout* layout) {
        if (!keys_refusing_null(plan, *layout).empty()) {
            return true;
        }
        const Vector<pg::Column> columns = pg::columns_of(plan.table(*layout));
        return !layout->is_adopted &&
               std::any_of(layout->columns.begin(), layout->columns.end(), [&](const LayoutColumn& column) {
                   const pg::Column* found = pg::find_column(columns, column.field.name);
                   return column.filling == Filling::source && found != nullptr && found->type != column.field.type;
               });
    });
}

} // namespace cdc::model
