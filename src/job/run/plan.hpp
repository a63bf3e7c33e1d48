// The steps of a job or workflow, with every name looked up.
#pragma once

#include "job/context/identity.hpp"

namespace cdc::job {

struct Step {
    enum class Kind { flow, apply, script, loop, workflow };

    Kind kind;
    String label; // as it was written
    String key;   // tells the step from the others of its list, even if the list is reordered
    Identity actor;
    String sql = {};             // a script, or a loop's query
    catalog::Object object = {}; // a flow, a workflow, or what is applied
    Vector<Step> steps = {};     // the steps of a workflow, or the step that a loop repeats
};

Vector<Step> plan_steps(const catalog::Object& holder, const std::optional<String>& search_path = {});

// The job's on_failure step, if it has one. Its label, and those of the steps within it, start with "on_failure:".
Vector<Step> plan_failure_step(const catalog::Object& job, const std::optional<String>& search_path);

// Says whether to leave a step out, given its whole key.
using StepFilter = FunctionRef<bool(const Step&, const String&)>;

// Fails as the steps would, as far as a failure can be foreseen without running the steps.
void check_steps(const Vector<Step>& steps, StepFilter is_done);

// The objects that the steps name or read themselves.
Vector<ObjectId> objects_used_by(const Vector<Step>& steps);

} // namespace cdc::job
