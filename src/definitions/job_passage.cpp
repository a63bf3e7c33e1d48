// The call for a file format, a flow, a workflow, a job or a configuration.
#include "definitions/passages.hpp"
#include "job/run/schedule.hpp"

namespace cdc::definitions {

Passage job_passage(Script& script, const catalog::Object& object) {
    catalog::Options arguments = object.options;
    arguments.set("name", object.name);
    if (object.kind == catalog::kind::job && !object.options.has("every") && !job::starts_later(object)) {
        arguments.set("starting_at", std::optional<String>());
    }
    Passage passage{script.creating(object.kind).call(arguments), object.declared_owner};
    if (object.kind != catalog::kind::configuration) {
        passage.settings.emplace("search_path", object.options.text("search_path"));
    }
    return passage;
}

} // namespace cdc::definitions
