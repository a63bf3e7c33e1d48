// The role and the search_path that users' SQL runs under.
#pragma once

#include "catalog/object.hpp"
#include "pg/role.hpp"

namespace cdc::job {

// Whom a step runs as: the owner of the flow, workflow or job that holds its SQL.
struct Identity {
    Oid role;
    String search_path;
};

// A role other than the current one is restricted, as under apply, so that it leaves nothing in the session.
class Acting {
public:
    explicit Acting(const Identity& actor);

private:
    std::optional<pg::RunAs> other_;
    std::optional<pg::LocalSettings> settings_;
};

// A configuration's search_path takes the place of the one that the object was declared under.
Identity actor_of(const catalog::Object& object, const std::optional<String>& search_path = {});

// A configuration that a job may run under; an empty object for an empty name.
catalog::Object configuration_for(const catalog::Object& job, const String& name);

} // namespace cdc::job
