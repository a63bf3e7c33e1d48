#include "store/erase/named.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;
using catalog::StoredColumn;

// `__7`, and more underscores if that name was taken; empty if the column has no such suffix.
String suffix_of(const StoredColumn& column) {
    const StringView name = column.name;
    const String suffix = text("__{}", column.ordinal);
    const StringView trimmed = name.substr(0, name.find_last_not_of('_') + 1);
    return column.dropped && trimmed.ends_with(suffix.view()) ? name.substr(trimmed.size() - suffix.size()) : "";
}

const StoredColumn& stored_column(const Instance& instance, const String& name) {
    const auto found = std::ranges::find(instance.columns, name, &StoredColumn::name);
    if (found == instance.columns.end() || is_null_flag(*found)) {
        pg::fail(ERRCODE_UNDEFINED_COLUMN, text("no column \"{}\" is stored", name),
                 {.hint = contains(instance.excluded_columns, name)
                              ? String("It has been excluded from the start, so there is nothing to erase.")
                              : text("The stored columns are {}.", join(instance.all_names()))});
    }
    return *found;
}

bool is_earlier_namesake(const StoredColumn& column, const String& name) {
    const String suffix = suffix_of(column);
    return !suffix.empty() && column.original_of == 0 && column.misfit_of == 0 &&
           generated_name("", name, suffix) == column.name;
}

// One pass is enough, since the columns for a column's originals and misfits come after it.
void add_with_copies(const Instance& instance, const StoredColumn& named, Set<int>& indexes) {
    for (const StoredColumn& column : instance.columns) {
        if (&column == &named || is_earlier_namesake(column, named.name) || indexes.contains(column.original_of - 1) ||
            indexes.contains(column.misfit_of - 1)) {
            indexes.insert(column.ordinal - 1);
        }
    }
}

} // namespace

NamedKey::NamedKey(const Instance& instance, const Strings& values)
    : image(capture::Image::allocate(instance.columns.size())) {
    const Vector<int> indexes = instance.key_indexes();
    if (values.size() != indexes.size()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("key_values must have one value for each of ({})", join(instance.key_names())));
    }
    for (std::size_t i = 0; i < indexes.size(); ++i) {
        const pg::ColumnType type = instance.columns[indexes[i]].type.base();
        image.values[indexes[i]] = pg::from_text(type.type, values[i]);
        image.nulls[indexes[i]] = false;
    }
    const pg::LocalSettings settings;
    settings.pin_formats();
    Vector<Sql> equalities;
    Vector<Sql> parts;
    for (const int i : indexes) {
        const Sql name = Identifier{instance.columns[i].name};
        const pg::ColumnType type{instance.columns[i].type.base().type};
        texts.push_back(pg::to_text(type.type, image.values[i]));
        const Sql value = Sql(Literal{texts.back()}) + "::" + type.name();
        equalities.push_back(name + " " + pg::equality_operator(type.type) + " " + value);
        parts.push_back(value + " AS " + name);
    }
    condition = join(equalities, " AND ");
    query = "SELECT " + join(parts);
}

Set<int> columns_to_forget(const Instance& instance, const Strings& names) {
    if (names.empty()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "columns must not be empty",
                 {.hint = "Leave the argument out to erase a deleted key altogether."});
    }
    Set<int> indexes;
    for (const String& name : names) {
        const StoredColumn& column = stored_column(instance, name);
        if (column.key_position > 0) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("cannot forget key column \"{}\"", name),
                     {.hint = "Delete the row, or give it another key. Then call cdc_forget without columns."});
        }
        add_with_copies(instance, column, indexes);
        // Without its misfit, the NULL beside it would pass for a value.
        if (column.misfit_of != 0) {
            add_with_copies(instance, instance.columns[column.misfit_of - 1], indexes);
        }
    }
    return indexes;
}

Set<int> columns_to_purge(const Instance& instance, const String& instance_name, const String& name) {
    const StoredColumn& column = stored_column(instance, name);
    const StoredColumn& own = column.misfit_of != 0 ? instance.columns[column.misfit_of - 1] : column;
    if ((!own.dropped && pg::relation_exists(instance.source)) || own.key_position > 0) {
        const String way_out =
            own.key_position > 0
                ? text("It is part of the key. cdc_drop({}, drop_data => true) removes all that is stored.",
                       quote_literal_cstr(instance_name.c_str()))
                : text("Drop \"{}\" from the source first, or add it to the excluded_columns with cdc_alter. To erase "
                       "the values of one key, call cdc_forget with columns.",
                       own.name);
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 &own == &column ? text("cannot purge column \"{}\": it is still captured", name)
                                 : text("cannot purge column \"{}\": it has values of \"{}\", which is still captured",
                                        name, own.name),
                 {.hint = way_out});
    }
    Set<int> indexes;
    add_with_copies(instance, column, indexes);
    return indexes;
}

String source_name_of(const StoredColumn& column) {
    return column.name.view().substr(0, column.name.size() - suffix_of(column).size());
}

} // namespace cdc::store
