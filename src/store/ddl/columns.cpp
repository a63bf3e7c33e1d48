#include "store/ddl/columns.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"
#include "store/ddl/column_relations.hpp"
#include "generated/dependents.hpp"
#include "generated/generate.hpp"
#include "store/ddl/retype.hpp"
#include "store/schema/source.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;
using catalog::StoredColumn;

void add_to_relations(Instance& instance, const StoredColumn& column, const std::optional<String>& initial) {
    for (const ColumnRelation& relation : column_relations_of(instance)) {
        for (const String& name : relation.columns_for(column)) {
            const Sql value = initial && name == column.name ? Sql(Literal{*initial}) : Sql("NULL");
            relation.alter({sql("ADD {word} {column} {default}",
                                {{"word", relation.word()},
                                 {"column", pg::Column{.name = name, .type = column.type}.declaration()},
                                 {"default", relation.has_rows ? Sql("DEFAULT ") + value : Sql()}})});
            if (relation.has_rows) {
                relation.alter({sql("ALTER COLUMN {name} DROP DEFAULT", {{"name", Identifier{name}}})});
            }
        }
    }
    instance.columns.push_back(column);
}

// `name__7`, or with more underscores if a column has that name.
String suffixed_name(const Instance& instance, const String& name, int ordinal) {
    for (String suffix = text("__{}", ordinal);; suffix += '_') {
        if (String candidate = generated_name("", name, suffix); !contains(instance.all_names(), candidate)) {
            return candidate;
        }
    }
}

// A dropped column keeps its name until the source needs it again.
void free_name(Instance& instance, const String& name) {
    for (const StoredColumn& column : instance.columns) {
        if (column.dropped && column.name == name) {
            rename_column(instance, column.ordinal - 1, suffixed_name(instance, name, column.ordinal));
        }
    }
}

} // namespace

void add_column(Instance& instance, const pg::Column& column, const std::optional<String>& initial) {
    const StoredColumn stored = new_stored_column(instance, column);
    free_name(instance, column.name);
    add_to_relations(instance, stored, initial);
    check_row_width(instance);
}

int add_kept_column(Instance& instance, int index) {
    const StoredColumn column = instance.columns[index];
    const String name = suffixed_name(instance, column.name, static_cast<int>(instance.columns.size()) + 1);
    StoredColumn kept = new_stored_column(instance, {.name = name, .type = pg::lasting_type(column.type)});
    kept.dropped = true;
    kept.ignored = column.ignored;
    add_to_relations(instance, kept, std::nullopt);
    return kept.ordinal - 1;
}

StoredColumn add_null_flag(Instance& instance, int index) {
    if (const StoredColumn* flag = null_flag_of(instance, instance.columns[index])) {
        return *flag;
    }
    return add_hidden_column(instance, null_flag_name(instance.columns[index]));
}

StoredColumn add_hidden_column(Instance& instance, const String& name) {
    StoredColumn column = new_hidden_column(instance, name);
    add_to_relations(instance, column, std::nullopt);
    return column;
}

// A view may be in a schema that its owner can't use, and renaming its column evaluates nothing.
void rename_column(Instance& instance, int index, const String& name) {
    check_column_name(instance, name);
    free_name(instance, name);
    String& old_name = instance.columns[index].name;
    for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
        if (has_stored_columns(use) && get_attnum(use.relation, old_name.c_str()) != InvalidAttrNumber) {
            const char kind = get_rel_relkind(use.relation);
            const Sql statement = sql("ALTER {relation} RENAME {word} {old} TO {new}",
                                      {{"relation", generated::kind_and_name(use.relation)},
                                       {"word", kind == RELKIND_COMPOSITE_TYPE ? Sql("ATTRIBUTE") : Sql("COLUMN")},
                                       {"old", Identifier{old_name}},
                                       {"new", Identifier{name}}});
            kind == RELKIND_VIEW ? generated::run_as_extension(statement)
                                 : generated::run_as_owner(use.relation, statement);
        }
    }
    old_name = name;
}

void refuse_drop_of_key(const Instance& instance, const StoredColumn& column) {
    pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
             text("cannot drop column \"{}\" of {}, because its history is kept by that key", column.name,
                  pg::display_name(instance.source)),
             {.hint = new_key_hint});
}

void drop_column(Instance& instance, int index, KeyColumns key_columns) {
    StoredColumn& column = instance.columns[index];
    if (column.key_position > 0 && key_columns == KeyColumns::stay) {
        refuse_drop_of_key(instance, column);
    }
    for (const ColumnRelation& relation : column_relations_of(instance)) {
        if (relation.only_live_columns) {
            generated::require_column_unused(relation.relation, column.name, "drop");
            relation.alter({Sql("DROP ATTRIBUTE ") + Identifier{column.name}});
        }
    }
    column.dropped = true;
    if (column.key_position == 0) {
        release_type(instance, index);
    }
}

void release_type(Instance& instance, int index) {
    release_type(instance, index, pg::lasting_type(instance.columns[index].type));
}

void release_type(Instance& instance, int index, const pg::ColumnType& type) {
    StoredColumn& column = instance.columns[index];
    if (type == column.type) {
        return;
    }
    for (const ColumnRelation& relation : column_relations_of(instance)) {
        if (relation.is_type) {
            generated::require_column_unused(relation.relation, column.name, "retype");
        }
        Vector<Sql> actions;
        for (const String& name : relation.columns_for(column)) {
            actions.push_back(relation.retyping(name, type, pg::cast_plainly(Identifier{name}, column.type, type)));
        }
        relation.alter(actions);
    }
    column.type = type;
    get_typlenbyval(type.type, &column.length, &column.by_value);
}

void retype_column(Instance& instance, int index, const pg::ColumnType& type) {
    Vector<Retyping> retypings{
        {index, pg::Conversion::exact(instance.columns[index].column(), type, instance.owner())}};
    retype_columns(instance, retypings);
}

} // namespace cdc::store
