#include "model/input/origin.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"
#include "store/schema/long_values.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace cdc::model {

void Origin::fail_for_lost(const String& column_name) const {
    pg::fail(ERRCODE_UNDEFINED_COLUMN,
             text("the model reads column \"{}\", which was dropped from {}", column_name, name.display()),
             {.hint = "Declare the model again without it, passing replace => true."});
}

const pg::Column& Origin::column(const String& column_name) const {
    const pg::Column* found = pg::find_column(columns, column_name);
    found = found != nullptr ? found : pg::find_column(extra_columns, column_name);
    if (found == nullptr) {
        fail_for_lost(column_name);
    }
    return *found;
}

bool Origin::tells_of_original(const String& column_name) const {
    return std::any_of(original_changed.begin(), original_changed.end(),
                       [&](const auto& each) { return each.second == column_name; });
}

Vector<pg::Column> Origin::columns_named(const Strings& names) const {
    Vector<pg::Column> named;
    for (const String& each : names) {
        named.push_back(column(each));
    }
    return named;
}

Sql versions_where(const Origin& origin, const Extent& extent, const Sql& condition) {
    return sql("(SELECT * FROM ({versions}) s WHERE {condition} OFFSET 0)",
               {{"versions", origin.versions(extent)}, {"condition", condition}});
}

Sql just_before(const Sql& time) {
    return Sql("(") + time + " - interval '1 microsecond')";
}

bool includes(const Strings& whole, const Strings& part) {
    return std::all_of(part.begin(), part.end(), [&](const String& name) { return contains(whole, name); });
}

// An index on expressions is known by its name, which holds a hash of them.
void ensure_index(Oid table, const Strings& names, const Sql& terms, FunctionRef<void()> before_making) {
    const QualifiedName table_name = pg::name_of(table);
    String name;
    if (!terms.empty()) {
        const uint32 hash =
            hash_bytes(reinterpret_cast<const unsigned char*>(terms.c_str()), static_cast<int>(terms.text().size()));
        name = generated_name("", table_name.name, text("_{:08x}_idx", hash));
    }
    if (terms.empty() ? store::has_lookup_index(table, names)
                      : pg::find_relation({table_name.schema, name}) != InvalidOid) {
        return;
    }
    before_making();
    const Sql list = terms.empty() ? column_list(names) : terms;
    const Sql statement =
        sql("CREATE INDEX {name} ON {table} ({terms})",
            {{"name", name.empty() ? Sql() : Sql(Identifier{name})}, {"table", table_name}, {"terms", list}});
    ErrorData* error = pg::attempt([&] { store::create_index(table, statement); });
    if (error != nullptr && error->sqlerrcode == ERRCODE_PROGRAM_LIMIT_EXCEEDED) {
        store::create_replacements(table, name, list);
        return;
    }
    if (error != nullptr && error->sqlerrcode == ERRCODE_INVALID_OBJECT_DEFINITION) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 text("columns ({}) cannot be compared as text for a hashed key", join(names)),
                 {.detail = "The text of one of their types can change, with a setting or a renamed label.",
                  .hint = "Use a text column that the source computes."});
    }
    if (error != nullptr) {
        ReThrowError(error);
    }
}

} // namespace cdc::model
