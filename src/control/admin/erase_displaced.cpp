#include "control/admin/erase_displaced.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "control/admin/forget.hpp"
#include "pg/error.hpp"
#include "store/lifecycle/enable.hpp"

namespace cdc::control {
namespace {

using Eraser = FunctionRef<int64(const catalog::Object&, const catalog::Instance&)>;

// One that has a source again captures another table, whose owner makes calls of their own.
Vector<catalog::Object> displaced_by(ObjectId id) {
    Vector<catalog::Object> found;
    if (!catalog::has_column("displaced", "object_id")) {
        return found;
    }
    for (const pg::Row& row : catalog::query(R"(
            WITH RECURSIVE chain (id) AS (
                SELECT $1
                UNION
                SELECT displaced_id FROM chain JOIN cdc.displaced ON object_id = id
                WHERE NOT EXISTS (SELECT FROM cdc.relations r WHERE r.object_id = displaced_id AND role = 'source'))
            SELECT id FROM chain WHERE id <> $1 ORDER BY id)",
                                             {id})) {
        if (std::optional<catalog::Object> object = catalog::find_object(row.get<int32>(0))) {
            found.push_back(std::move(*object));
        }
    }
    return found;
}

// Trying the call again would not mend such an error.
bool is_lasting(int sqlstate) {
    return store::is_about_table(sqlstate) || sqlstate == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
           ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION;
}

int64 erase_in_each(const catalog::Object& table, Eraser erase) {
    int64 erased = 0;
    for (const catalog::Object& other : displaced_by(table.id)) {
        ErrorData* error = pg::attempt([&] { erased += erase(other, catalog::get_instance(other.id)); });
        if (error != nullptr && !is_lasting(error->sqlerrcode)) {
            ReThrowError(error);
        }
        if (error != nullptr) {
            pg::report(
                WARNING, error->sqlerrcode,
                text("{} has an earlier copy of the table, and was left as it is: {}", other.display(), error->message),
                {.hint = text("Erase there too, or call cdc_drop({}, drop_data => true).",
                              Sql(Literal{other.name}).text())});
        }
    }
    return erased;
}

Strings values_for(const Strings& other_key, const Strings& key, const Strings& values) {
    Strings found;
    for (const String& name : other_key) {
        const auto place = std::ranges::find(key, name);
        if (place == key.end()) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("its key is ({})", join(other_key)));
        }
        found.push_back(values.at(place - key.begin()));
    }
    return found;
}

} // namespace

int64 forget_in_displaced(const catalog::Object& table, const Strings& key_values,
                          const std::optional<Strings>& columns) {
    const Strings key = catalog::get_instance(table.id).key_names();
    return erase_in_each(table, [&](const catalog::Object& other, const catalog::Instance& instance) -> int64 {
        Strings stored;
        for (const String& name : columns.value_or(Strings())) {
            if (contains(instance.all_names(), name)) {
                stored.push_back(name);
            }
        }
        if (columns && stored.empty()) {
            return 0;
        }
        const Strings values = values_for(instance.key_names(), key, key_values);
        return columns ? forget_values(other, values, stored) : forget(other, values);
    });
}

int64 purge_in_displaced(const catalog::Object& table, const String& column) {
    return erase_in_each(table, [&](const catalog::Object& other, const catalog::Instance& instance) -> int64 {
        return contains(instance.all_names(), column) ? purge_column(other, column) : 0;
    });
}

} // namespace cdc::control
