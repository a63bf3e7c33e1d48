// From the arguments of cdc_enable_table to a checked definition.
#pragma once

#include "store/lifecycle/enable.hpp"

namespace cdc::store {

// The error for a history_retention of a table that keeps no history.
[[noreturn]] void refuse_history_retention();

// Refuses the arguments that are wrong for any table.
void check_options(const EnableRequest& request);

// The instance that a request describes, without an id or generated relations.
catalog::Instance describe_instance(const EnableRequest& request);

// Its name and options, without a task's id. The options leave out the columns, which DDL changes.
catalog::Object describe_object(const EnableRequest& request);

// Refuses a request that differs from what exists, naming the argument.
void require_same(EnableRequest request, const catalog::Object& object, catalog::Instance instance);

// Refuses a name that is neither excluded already nor that of a column of the source.
void check_exclusions(const catalog::Instance& instance, const Strings& names);

// The arguments that apply to any table, as the catalog keeps them for a followed schema; and back.
catalog::Options arguments_of(const EnableRequest& request);
EnableRequest request_with(const catalog::Options& arguments);

// The request that resumes a disabled instance with the options that it has. If its key has lost its constraints, the
// request asks for the default key.
EnableRequest request_to_resume(ObjectId id);

// Narrows a request's column lists to the columns that its source has.
EnableRequest narrowed(EnableRequest request);

} // namespace cdc::store
