#include "catalog/settings.hpp"

#include "pg/server.hpp"
#include "pg/ddl.hpp"

extern "C" {
#include "utils/plancache.h"
}

namespace cdc::settings {

bool background = true;
int max_workers = 3;
int max_workers_per_database = 2;
bool inline_capture = true;
bool live_scan = true;
char* actor = nullptr;
uint64 actor_version = 1;
void (*before_actor_changes)() = [] {};

void define() {
    DefineCustomBoolVariable("pg_cdc.background", "Lets background workers apply changes.",
                             "Turn it off to schedule cdc_apply() yourself. It can be set for one database.",
                             &background, true, PGC_USERSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("pg_cdc.max_workers", "Limits how many databases have a worker at one time.",
                            "More databases than this take turns.", &max_workers, 3, 1, 256, PGC_SIGHUP, 0, nullptr,
                            nullptr, nullptr);
    DefineCustomIntVariable("pg_cdc.max_workers_per_database", "Limits how many workers serve one database.",
                            "Those beyond the first start when work waits, and leave when they are idle.",
                            &max_workers_per_database, 2, 1, 32, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
    DefineCustomStringVariable(
        "pg_cdc.actor", "Names who is making changes.", "It is recorded in hdr__actor.", &actor, "", PGC_USERSET, 0,
        nullptr,
        [](const char*, void*) {
            before_actor_changes();
            ++actor_version;
        },
        nullptr);
    DefineCustomBoolVariable("pg_cdc.inline_capture", "Captures a plain UPDATE or DELETE without firing the trigger.",
                             "Off leaves every row to the trigger, which records the same changes more slowly.",
                             &inline_capture, true, PGC_USERSET, 0, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable(
        "pg_cdc.live_scan", "Lets a live view use its own scan of the current table.",
        "Off makes it a sequential scan with a filter, which gives the same rows more slowly.", &live_scan, true,
        PGC_USERSET, 0, nullptr, [](bool, void*) { ResetPlanCache(); }, nullptr);
    DefineCustomBoolVariable("pg_cdc.generating", "Shows whether pg_cdc is running its own DDL.", nullptr,
                             &pg::is_generating, false, PGC_INTERNAL,
                             GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, nullptr, nullptr, nullptr);
    MarkGUCPrefixReserved("pg_cdc");
}

} // namespace cdc::settings
