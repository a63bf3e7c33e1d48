#include "job/context/identity.hpp"

#include "job/context/options.hpp"

namespace cdc::job {

Acting::Acting(const Identity& actor) {
    if (actor.role != GetUserId()) {
        other_.emplace(actor.role).settings().set("row_security", "on");
    }
    settings_.emplace().set("search_path", actor.search_path.c_str());
}

Identity actor_of(const catalog::Object& object, const std::optional<String>& search_path) {
    if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(object.declared_owner))) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("the owner of {} has been dropped", object.display()),
                 {.hint = "Drop it with cdc_drop, and declare it again."});
    }
    return {object.declared_owner, search_path.value_or(object.options.text("search_path"))};
}

// Whoever can alter a configuration decides what the job's names mean.
catalog::Object configuration_for(const catalog::Object& job, const String& name) {
    if (name.empty()) {
        return {};
    }
    catalog::Object configuration = get_named(name, catalog::kind::configuration);
    if (configuration.declared_owner != job.declared_owner) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 text("{} has another owner than {}", configuration.display(), job.display()));
    }
    return configuration;
}

} // namespace cdc::job
