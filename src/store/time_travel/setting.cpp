#include "store/time_travel/setting.hpp"

#include "pg/error.hpp"

extern "C" {
#include "access/parallel.h"
#include "utils/plancache.h"
}

namespace cdc::store {
namespace {

constexpr const char* as_of_setting = "pg_cdc.as_of";

char* as_of_text = nullptr; // empty, or the three fields of AsOf as numbers
std::optional<AsOf> as_of_now;
bool is_assigning = false;
bool are_plans_tied = false;
void (*prepare_session)() = nullptr;

// SET would be ignored wherever the library is not yet loaded, so it is refused everywhere.
bool check_as_of(char** value, void** /*extra*/, GucSource /*source*/) {
    if (**value == '\0' || is_assigning || InitializingParallelWorker) {
        return true;
    }
    GUC_check_errmsg("parameter \"%s\" cannot be set directly", as_of_setting);
    GUC_check_errhint("Call cdc_set_as_of().");
    return false;
}

// Plans read the instant as they run, so as a rule only the other parts discard them.
void follow_as_of(const char* value, void* /*extra*/) {
    std::optional<AsOf> as_of;
    if (*value != '\0') {
        char* rest = nullptr;
        as_of = AsOf{std::strtoll(value, &rest, 10), static_cast<Uncaptured>(std::strtol(rest, &rest, 10)),
                     static_cast<Oid>(std::strtoul(rest, &rest, 10))};
        if (const auto prepare = std::exchange(prepare_session, nullptr)) {
            prepare();
        }
    }
    if (as_of.has_value() != as_of_now.has_value() || (as_of && as_of->uncaptured != as_of_now->uncaptured) ||
        (are_plans_tied && as_of != as_of_now)) {
        are_plans_tied = false;
        ResetPlanCache();
    }
    as_of_now = as_of;
}

} // namespace

const std::optional<AsOf>& session_as_of() {
    return as_of_now;
}

void assign_as_of(const std::optional<AsOf>& as_of, GucAction action) {
    const String value =
        as_of ? text("{} {} {}", as_of->instant, static_cast<int>(as_of->uncaptured), as_of->definer) : String();
    pg::with_value(is_assigning, true, [&] {
        set_config_option(as_of_setting, value.c_str(), PGC_USERSET, PGC_S_SESSION, action, true, 0, false);
    });
}

void tie_plans_to_instant() {
    are_plans_tied = true;
}

void define_as_of_setting(void (*prepare)()) {
    prepare_session = prepare;
    DefineCustomStringVariable(as_of_setting, "Holds what cdc_set_as_of() was given.", nullptr, &as_of_text, "",
                               PGC_USERSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, check_as_of,
                               follow_as_of, nullptr);
}

} // namespace cdc::store
