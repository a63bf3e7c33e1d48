// Declaring and altering formats, flows, workflows, jobs and configurations.
#pragma once

#include "catalog/object.hpp"

namespace cdc::job {

// The current user owns a new object. Repeating a declaration does nothing. With `replace`, an object that exists
// takes the options, and keeps its runs, its logs and what uses it.
void declare(const char* kind, const String& name, catalog::Options options, bool replace);

// An absent value removes the option, unless the option is required.
void alter(const catalog::Object& object, const String& option, const std::optional<String>& value);

// An error if the object is a job that is running.
void require_at_rest(const catalog::Object& object);

} // namespace cdc::job
