#include "store/time_travel/time_travel.hpp"

#include "pg/error.hpp"
#include "store/past/past_checks.hpp"
#include "store/time_travel/commands.hpp"
#include "store/time_travel/present.hpp"
#include "store/time_travel/statements.hpp"

namespace cdc::store {

void offer_time_travel() {
    define_as_of_setting([] {
        watch_present_work();
        watch_statements_as_of();
        watch_commands_as_of();
    });
}

void set_as_of(std::optional<TimestampTz> instant, bool is_local, Uncaptured uncaptured) {
    if (instant && is_held_to_present()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot read the past here",
                 {.detail = "Triggers, policies, DDL and the work of pg_cdc always read the present.",
                  .hint = "Use the table's _as_of function."});
    }
    const Oid definer = GetUserId() != GetOuterUserId() ? GetUserId() : InvalidOid;
    assign_as_of(instant ? std::optional(AsOf{*instant, uncaptured, definer}) : std::nullopt,
                 is_local ? GUC_ACTION_LOCAL : GUC_ACTION_SET);
}

void require_right_to_past(Oid table) {
    require_history_right(table, GetUserId());
    if (const std::optional<AsOf> as_of = effective_as_of(); as_of && as_of->chooser() != GetUserId()) {
        require_history_right(table, as_of->chooser());
    }
}

} // namespace cdc::store
