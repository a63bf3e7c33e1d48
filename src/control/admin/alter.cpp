#include "control/admin/alter.hpp"

#include "catalog/dependencies.hpp"
#include "control/models/restate.hpp"
#include "catalog/admin_log.hpp"
#include "pg/error.hpp"
#include "store/views/grants.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/task.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/request.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "store/schema/marks.hpp"

namespace cdc::control {
namespace {

using OptionValue = std::optional<String>;

void save_option(catalog::Object& object, const char* option, const pg::Value& value) {
    const String before = object.options.text(option);
    object.options.set(option, value);
    if (object.options.text(option) != before) {
        catalog::update_object(object);
        catalog::log_admin_call("cdc_alter",
                                catalog::find_object(catalog::transform_of(object.id)).value_or(object).name);
    }
}

const String& required(const char* option, const OptionValue& value) {
    if (!value) {
        pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, text("{} must not be NULL", option));
    }
    return *value;
}

Interval parse_interval(const char* option, const String& value, bool zero_allowed) {
    const auto interval = pg::from_datum<Interval>(pg::from_text(INTERVALOID, value));
    store::require_positive(option, interval, zero_allowed);
    return interval;
}

void set_interval(catalog::Object& task, const char* option, const OptionValue& value) {
    save_option(task, option, parse_interval(option, required(option, value), false));
}

void set_retention(catalog::Object& table, const char* option, const OptionValue& value) {
    save_option(table, option, value ? std::optional(parse_interval(option, *value, true)) : std::nullopt);
}

void set_history_retention(catalog::Object& table, const char* option, const OptionValue& value) {
    if (value && !table.options.flag("history")) {
        store::refuse_history_retention();
    }
    set_retention(table, option, value);
    prepare_for_expiry(table);
}

void set_role(catalog::Object& table, const char* option, const OptionValue& role) {
    if (const String former = table.options.text(option);
        former == "public" || get_role_oid(former.c_str(), true) != InvalidOid) {
        store::set_reader(table.id, former, false);
    }
    if (role) {
        store::set_reader(table.id, *role, true);
    }
    save_option(table, option, role);
}

void set_row_security(catalog::Object& table, const char* option, const OptionValue& value) {
    save_option(table, option, {BOOLOID, pg::from_text(BOOLOID, required(option, value))});
    store::follow_row_security(table.id);
}

void set_excluded_columns(catalog::Object& table, const char* /*option*/, const OptionValue& value) {
    Strings names = value ? pg::from_datum<Strings>(pg::from_text(TEXTARRAYOID, *value)) : Strings();
    std::transform(names.begin(), names.end(), names.begin(), pg::parse_identifier);
    store::check_exclusions(catalog::get_instance(table.id), names);
    if (store::set_exclusions(table.id, names)) {
        recheck_dependents(table.id);
        catalog::log_admin_call("cdc_alter", table.name);
    }
}

// The models get ready while they can still tell which source row each of their rows came from.
void set_on_partition_drop(catalog::Object& table, const char* option, const OptionValue& value) {
    save_option(table, option,
                store::partition_drop_option(required(option, value), catalog::instance_state(table.id).capture));
    prepare_for_expiry(table);
}

struct Alterable {
    const char* kind;
    const char* option;
    void (*set)(catalog::Object& object, const char* option, const OptionValue& value);
};

constexpr std::array alterables{Alterable{catalog::kind::task, "apply_interval", set_interval},
                                Alterable{catalog::kind::task, "compare_interval", set_interval},
                                Alterable{catalog::kind::table, "retention", set_retention},
                                Alterable{catalog::kind::table, "history_retention", set_history_retention},
                                Alterable{catalog::kind::table, "role_name", set_role},
                                Alterable{catalog::kind::table, "row_security", set_row_security},
                                Alterable{catalog::kind::table, "excluded_columns", set_excluded_columns},
                                Alterable{catalog::kind::table, store::on_partition_drop, set_on_partition_drop}};

// A transform's options are those of its store.
constexpr std::array options_of_transforms{"retention", "history_retention", "role_name"};

String hint_on_options(const catalog::Object& object) {
    if (object.is_transform()) {
        return "Where it keeps history, its options are retention, history_retention and role_name. To change its "
               "definition, repeat the call that created it with replace => true.";
    }
    if (object.is_model()) {
        return "Models have no options. A model is applied as soon as the tables that it reads are; to change its "
               "definition, repeat the call that created it with replace => true.";
    }
    if (object.kind == catalog::kind::sink) {
        return "To change a sink, repeat the call of cdc_create_sink with replace => true.";
    }
    Strings known;
    for (const Alterable& alterable : alterables) {
        if (object.kind == alterable.kind) {
            known.push_back(alterable.option);
        }
    }
    String hint = known.empty() ? String() : text("Its options are {}.", join(known));
    if (object.task != 0) {
        hint += text(" Intervals belong to its {}.", catalog::get_object(object.task).display());
    }
    return hint;
}

} // namespace

void alter(const catalog::Object& object, const String& option, const OptionValue& value) {
    catalog::require_owner(object);
    // A sink has no options, and a shipment may hold its lock for long.
    catalog::Object current = object.kind == catalog::kind::sink ? object : catalog::lock_own(object);
    if (const ObjectId own_store = catalog::store_of(current.id);
        own_store != 0 && contains(options_of_transforms, option)) {
        current = catalog::lock_own(catalog::get_object(own_store));
    }
    for (const Alterable& alterable : alterables) {
        if (current.kind == alterable.kind && option == alterable.option) {
            alterable.set(current, alterable.option, value);
            return;
        }
    }
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
             text("{} has no option \"{}\" that can be altered", current.display(), option),
             {.hint = hint_on_options(current)});
}

} // namespace cdc::control
