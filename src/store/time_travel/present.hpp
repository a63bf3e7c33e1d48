// The work that reads the present although the session has an instant: whatever guards or maintains present rows and
// rights. That is DDL, pg_cdc's own calls, triggers with the checks of foreign keys, and the functions of policies.
#pragma once

#include "store/time_travel/setting.hpp"

namespace cdc::store {

// Whether such work is running.
bool is_held_to_present();

// Whether it is a trigger or a policy, which may not change a captured table any more than its statement may.
bool is_guarding_statement();

// The instant that a query which starts now reads at.
std::optional<AsOf> effective_as_of();

void run_in_present(FunctionRef<void()> work);

// A policy's condition, or a list of them, with each call of a user's function made to read the present. It puts the
// call between calls of the next two functions.
Node* with_calls_in_present(Node* condition);

// The first returns what the second takes.
SubTransactionId enter_policy();
void leave_policy(SubTransactionId outer);

// Runs the planner, whose estimates may evaluate only the first of those two calls. If `keeps_calls`, it inlines no
// function that returns a set.
void run_planner(bool keeps_calls, FunctionRef<void()> plan);

void watch_present_work();

// A function of schema cdc that has no namesake.
Oid catalog_function(const char* name);

} // namespace cdc::store
