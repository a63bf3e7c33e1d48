#include "job/flow/template_table.hpp"

#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "generated/publications.hpp"
#include "generated/generate.hpp"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace cdc::job {
namespace {

RangeVar* target_name(const Flow& flow) {
    const Strings parts = pg::parse_name(flow.target);
    if (parts.size() > 2) {
        pg::fail(ERRCODE_INVALID_NAME, text("target \"{}\" is not a table or schema.table", flow.target));
    }
    return makeRangeVar(parts.size() == 2 ? pstrdup(parts.front().c_str()) : nullptr, pstrdup(parts.back().c_str()),
                        -1);
}

void require_usable_names(const Flow& flow, const Vector<pg::Column>& columns) {
    for (const pg::Column& column : columns) {
        if (column.name == "?column?") {
            pg::fail(ERRCODE_INVALID_COLUMN_DEFINITION,
                     text("column {} of the query needs a name for table {}", column.position + 1, flow.target),
                     {.hint = "Give it one with AS."});
        }
    }
}

Oid create_template(const Flow& flow, const Vector<pg::Column>& columns) {
    const RangeVar* given = target_name(flow);
    const QualifiedName name{given->schemaname != nullptr ? given->schemaname
                                                          : get_namespace_name(RangeVarGetCreationNamespace(given)),
                             given->relname};
    if (name.schema == catalog::schema) {
        pg::fail(ERRCODE_INVALID_SCHEMA_NAME, text("a flow cannot make a table in schema \"{}\"", name.schema),
                 {.hint = "Name a schema of your own, as in 'mart.sales'."});
    }
    if (!flow.allow_publication) {
        generated::require_no_publication(text("target {}", flow.target));
    }
    generated::require_schema(name.schema);
    pg::execute(sql("CREATE TABLE {table} ({columns})",
                    {{"table", name},
                     {"columns", join_each(columns, [](const pg::Column& column) { return column.declaration(); })}}));
    const Oid table = pg::find_relation(name);
    catalog::add_relation(flow.id, template_role, table);
    return table;
}

class Reshaping {
public:
    Reshaping(const Flow& flow, Oid table, Loss loss) : flow_(flow), table_(table), loss_(loss) {}

    void follow(const Vector<pg::Column>& wanted) const {
        if (const pg::PrimaryKey key = pg::primary_key_of(table_);
            !flow_.key_columns.empty() && !key.columns.empty() && key.columns != flow_.key_columns) {
            alter(Sql("DROP CONSTRAINT ") + Identifier{key.constraint});
        }
        const Vector<pg::Column> present = pg::columns_of(table_);
        for (const pg::Column& column : wanted) {
            if (const pg::Column* old = pg::find_column(present, column.name); old == nullptr) {
                alter(Sql("ADD COLUMN ") + column.declaration());
            } else if (old->type != column.type) {
                retype(*old, column.type);
            }
        }
        for (const pg::Column& column : present) {
            if (pg::find_column(wanted, column.name) == nullptr) {
                retire(column);
            }
        }
        if (!flow_.key_columns.empty() && pg::primary_key_of(table_).columns.empty()) {
            add_key();
        }
    }

private:
    bool replaces() const { return flow_.mode == Flow::Mode::replace; }

    void alter(const Sql& action) const { pg::execute(Sql("ALTER TABLE ") + pg::name_of(table_) + " " + action); }

    // The table's lock keeps writers out, so the answer stays true.
    bool has_row_where(const Sql& condition) const {
        pg::execute(Sql("LOCK TABLE ") + pg::name_of(table_) + " IN SHARE MODE");
        return !pg::query(sql("SELECT FROM {table} WHERE {condition} LIMIT 1",
                              {{"table", pg::name_of(table_)}, {"condition", condition}}))
                    .empty();
    }

    bool holds_data(const pg::Column& column) const {
        return has_row_where(Sql(Identifier{column.name}) + " IS DISTINCT FROM NULL");
    }

    // Returns whether the rows are gone.
    bool discard_rows() const {
        if (replaces() && loss_ == Loss::of_replaced_rows) {
            pg::execute(Sql("DELETE FROM ") + pg::name_of(table_));
            return true;
        }
        return false;
    }

    // A column whose values wouldn't survive keeps its type, and the query's values are converted to that.
    void retype(const pg::Column& column, const pg::ColumnType& type) const {
        const Sql name = Identifier{column.name};
        const Sql converted = name + "::" + type.name();
        bool survives = false;
        pg::attempt([&] {
            survives = !has_row_where(sql("{converted}::{old}::text <> {name}::text",
                                          {{"converted", converted}, {"old", column.type.name()}, {"name", name}}));
        });
        if (survives || !holds_data(column) || discard_rows()) {
            alter(sql("ALTER COLUMN {name} TYPE {type} USING {value}",
                      {{"name", name}, {"type", type.declaration()}, {"value", survives ? converted : Sql("NULL")}}));
        }
    }

    void retire(const pg::Column& column) const {
        if (replaces() || !holds_data(column)) {
            alter(Sql("DROP COLUMN ") + Identifier{column.name});
        } else if (column.not_null && !column.has_default && !column.is_identity &&
                   !contains(pg::primary_key_of(table_).columns, column.name)) {
            alter(Sql("ALTER COLUMN ") + Identifier{column.name} + " DROP NOT NULL");
        }
    }

    // Rows that are to be replaced need not fit the new key.
    void add_key() const {
        const Sql action = Sql("ADD PRIMARY KEY (") + column_list(flow_.key_columns) + ")";
        ErrorData* error = pg::attempt([&] { alter(action); });
        if (error != nullptr && (!replaces() || !is_fault_of_row(*error))) {
            ReThrowError(error);
        }
        if (error != nullptr && discard_rows()) {
            alter(action);
        }
    }

    const Flow& flow_;
    Oid table_;
    Loss loss_;
};

} // namespace

Oid find_target(const Flow& flow, LOCKMODE lock) {
    return RangeVarGetRelid(target_name(flow), lock, true);
}

Oid prepare_target(const Flow& flow, const Vector<pg::Column>& columns, Loss loss) {
    Oid table = find_target(flow);
    if (table == InvalidOid && !flow.makes_template) {
        pg::fail(ERRCODE_UNDEFINED_TABLE, text("target table {} does not exist", flow.target),
                 {.detail = text("The search_path is {}.", namespace_search_path)});
    }
    if (table == InvalidOid || catalog::find_user(table, template_role) == flow.id) {
        require_usable_names(flow, columns);
        table = table == InvalidOid ? create_template(flow, columns) : table;
        Reshaping(flow, table, loss).follow(columns);
    }
    if (!contains(std::array{RELKIND_RELATION, RELKIND_PARTITIONED_TABLE, RELKIND_FOREIGN_TABLE},
                  get_rel_relkind(table))) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("target {} is not a table", pg::display_name(table)));
    }
    return table;
}

void import_table(Oid table) {
    const ObjectId id = catalog::find_user(table, template_role);
    if (id == 0) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a template table", pg::display_name(table)));
    }
    catalog::require_owner(catalog::get_object(id));
    catalog::lock_object(id);
    catalog::remove_relation(id, table);
    if (catalog::find_relation(id, template_role) == InvalidOid) {
        catalog::Object flow = catalog::get_object(id);
        flow.options.set(template_option, std::optional<bool>());
        catalog::update_object(flow);
    }
}

} // namespace cdc::job
