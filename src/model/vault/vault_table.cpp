#include "model/vault/vault_table.hpp"

#include "model/engine/journal.hpp"
#include "pg/error.hpp"

namespace cdc::model {

VaultTable::VaultTable(catalog::Object model) : object(std::move(model)) {
    if (!is_hub() && !is_link() && !is_satellite()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a hub, a link or a satellite", object.display()));
    }
    definition = Definition::of(object);
}

VaultTable VaultTable::referenced(std::size_t reference) const {
    return VaultTable(dependency(object, definition.references.at(reference).model));
}

bool VaultTable::has_load_dates() const {
    return std::ranges::any_of(definition.inputs, [](const Input& input) { return !input.own_time().empty(); });
}

String VaultTable::role_column(std::size_t reference) const {
    return definition.housekeeping_name(key_column_for(definition.references.at(reference).role));
}

String VaultTable::key() const {
    return is_satellite() ? role_column(0) : definition.key_column();
}

Strings VaultTable::extra_key() const {
    return definition.settings.extra_key;
}

Sql VaultTable::ghost_literal() const {
    return cast_to(Literal{pg::to_text(key_type().type, ghost_key().value)}, key_type());
}

Sql VaultTable::hash_of(const Vector<Sql>& texts) const {
    return sql("cdc.hash_key(ARRAY[{texts}], {profile})",
               {{"texts", join(texts)}, {"profile", Literal{definition.settings.hash_profile}}});
}

// The second table of a hub with a sequence goes by the business key, since both are written in one pass.
Vector<pg::Column> VaultTable::row_columns() const {
    Strings names = is_satellite() ? extra_key() : Strings();
    names.insert(names.begin(), key());
    if (is_hub() && has_sequence()) {
        names = definition.key_names;
    }
    Vector<pg::Column> columns = pg::columns_of(table_of(object));
    columns.erase(std::remove_if(columns.begin(), columns.end(),
                                 [&](const pg::Column& each) { return !contains(names, each.name); }),
                  columns.end());
    return columns;
}

Sql VaultTable::same_row(const Sql& a, const Sql& b) const {
    return pg::same_key(row_columns(), a, b);
}

Sql VaultTable::last_start(FunctionRef<Sql(const String& column)> value_of, const Sql& instant) const {
    const auto is_its = [&](const pg::Column& part) {
        return column_of("n", part.name) + " " + pg::equality_operator(part.type.type) + " " + value_of(part.name);
    };
    return sql("(SELECT {start} FROM {table} n WHERE {same} AND {start} <= {instant} ORDER BY 1 DESC LIMIT 1)",
               {{"start", column_of("n", column("load_date"))},
                {"table", period_table()},
                {"same", join_each(row_columns(), is_its, " AND ")},
                {"instant", instant}});
}

Sql VaultTable::periods() const {
    const Sql is_there = Sql("NOT ") + column_of("p", column("is_deleted"));
    if (is_satellite()) {
        return sql("(SELECT * FROM {table} p WHERE {is_there} AND {start} > {ghost}) p",
                   {{"table", table()},
                    {"is_there", is_there},
                    {"start", period_start()},
                    {"ghost", time_literal(ghost_load_date)}});
    }
    return sql(
        "{table} t JOIN {validity} p ON {same} AND {is_there}",
        {{"table", table()}, {"validity", period_table()}, {"same", same_row("p", "t")}, {"is_there", is_there}});
}

Sql VaultTable::period_end() const {
    return sql(
        "coalesce((SELECT {next} FROM {table} n WHERE {same} AND {next} > {start} ORDER BY 1 LIMIT 1), 'infinity')",
        {{"next", column_of("n", column("load_date"))},
         {"table", period_table()},
         {"same", same_row("n", "p")},
         {"start", period_start()}});
}

Sql VaultTable::first_start() const {
    return sql(
        "(SELECT {start} FROM {table} n WHERE {same} ORDER BY 1 LIMIT 1)",
        {{"start", column_of("n", column("load_date"))}, {"table", period_table()}, {"same", same_row("n", "p")}});
}

Sql VaultTable::is_present(const Sql& row, const Sql& instant) const {
    return sql(
        "(SELECT NOT {is_deleted} FROM {table} p WHERE {same} AND {start} <= {instant} ORDER BY {start} DESC LIMIT 1)",
        {{"is_deleted", column_of("p", column("is_deleted"))},
         {"table", period_table()},
         {"same", same_row("p", row)},
         {"start", period_start()},
         {"instant", instant}});
}

std::optional<Sql> VaultTable::changes(ObjectId reader) const {
    const Unread unread(reader, object.id);
    if (!unread.any()) {
        return std::nullopt;
    }
    const bool needs_key = is_hub() && has_sequence();
    Strings names = is_satellite() ? extra_key() : Strings();
    names.insert(names.begin(), key());
    return sql("SELECT {key}, min({start}) AS hdr__since FROM ({journal}) p {hub} GROUP BY {key}",
               {{"key", column_list(names, needs_key ? Sql("t") : Sql("p"))},
                {"start", period_start()},
                {"journal", unread.rows()},
                {"hub", needs_key ? Sql("JOIN ") + table() + " t ON " + same_row("p", "t") : Sql()}});
}

Vector<View> VaultTable::views(const Strings& column_names) const {
    const Sql columns = column_list(column_names, Sql::trusted(alias()));
    const String name = pg::name_of(table_of(object)).display();
    return {{"current",
             sql("SELECT {columns} FROM {periods} WHERE NOT EXISTS (SELECT FROM {table} n WHERE {same} AND {next} > "
                 "{start})",
                 {{"columns", columns},
                  {"periods", periods()},
                  {"table", period_table()},
                  {"same", same_row("n", "p")},
                  {"next", column_of("n", column("load_date"))},
                  {"start", period_start()}}),
             text("The rows of {} that hold now", name)},
            {"history",
             sql("SELECT {columns}, {start} AS valid_from, {end} AS valid_to FROM {periods}",
                 {{"columns", columns}, {"start", period_start()}, {"end", period_end()}, {"periods", periods()}}),
             text("The rows of {}, each for the periods [valid_from, valid_to) during which it held", name)}};
}

std::size_t add_load_columns(Layout& layout, const Definition& definition) {
    const std::size_t load_date = layout.add_housekeeping(definition, "load_date", TIMESTAMPTZOID);
    layout.add_housekeeping(definition, "record_source", TEXTOID);
    return load_date;
}

void add_ghost(Layout& layout, std::size_t load_date) {
    layout.ghost = layout.new_row();
    layout.ghost[load_date] = int64_cell(ghost_load_date);
    layout.ghost[load_date + 1] = {pg::Value("SYSTEM").datum, false};
}

} // namespace cdc::model
