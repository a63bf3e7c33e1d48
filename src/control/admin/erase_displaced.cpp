#include "control/admin/erase_displaced.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "control/admin/forget.hpp"
#include "control/ddl/displaced.hpp"
#include "pg/error.hpp"
#include "store/erase/named.hpp"
#include "store/lifecycle/enable.hpp"

namespace cdc::control {
namespace {

using Eraser = FunctionRef<int64(const catalog::Object&, const catalog::Instance&)>;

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
            pg::fail(
                error->sqlerrcode,
                text("cannot erase in {}, which has an earlier copy of the table: {}", other.display(), error->message),
                {.hint = text("Call cdc_drop({}, drop_data => true) first.", Sql(Literal{other.name}).text())});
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

// The copy's columns for one of the table's. A dropped column that has given way to a namesake has its ordinal in its
// name. In the copy it has another ordinal, or still has its old name.
Strings counterparts(const catalog::Instance& copy, const catalog::Instance& table, const String& name) {
    const auto named = std::ranges::find(table.columns, name, &catalog::StoredColumn::name);
    const String old_name = named == table.columns.end() ? name : store::source_name_of(*named);
    Strings found;
    for (const catalog::StoredColumn& column : copy.columns) {
        if (old_name != name && column.name != old_name && store::source_name_of(column) == old_name &&
            column.original_of == 0 && column.misfit_of == 0) {
            found.push_back(column.name);
        }
    }
    if (found.empty() && contains(copy.all_names(), old_name)) {
        found.push_back(old_name);
    }
    return found;
}

} // namespace

int64 forget_in_displaced(const catalog::Object& table, const Strings& key_values,
                          const std::optional<Strings>& columns) {
    const catalog::Instance own = catalog::get_instance(table.id);
    return erase_in_each(table, [&](const catalog::Object& other, const catalog::Instance& instance) -> int64 {
        Strings stored;
        for (const String& name : columns.value_or(Strings())) {
            std::ranges::copy(counterparts(instance, own, name), std::back_inserter(stored));
        }
        if (columns && stored.empty()) {
            return 0;
        }
        const Strings values = values_for(instance.key_names(), own.key_names(), key_values);
        return columns ? forget_values(other, values, stored) : forget(other, values);
    });
}

int64 purge_in_displaced(const catalog::Object& table, const String& column) {
    const catalog::Instance own = catalog::get_instance(table.id);
    return erase_in_each(table, [&](const catalog::Object& other, const catalog::Instance& instance) -> int64 {
        int64 purged = 0;
        for (const String& name : counterparts(instance, own, column)) {
            purged += purge_column(other, name);
        }
        return purged;
    });
}

} // namespace cdc::control
