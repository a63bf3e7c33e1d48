// The options of formats, flows, workflows, jobs and configurations.
#pragma once

#include "catalog/object.hpp"
#include "pg/error.hpp"

namespace cdc::job {

// An argument of the function that declares a kind of object. Each option can be altered.
struct Option {
    const char* kind;
    const char* name;
    Oid type;
    bool is_required;
};

Vector<Option> options_of(StringView kind);

// Nothing if the option is absent; an error if it is negative.
std::optional<int64> integer_option(const catalog::Object& object, StringView name);

std::optional<String> text_option(const catalog::Object& object, StringView name);

// Returns the option's value, which must be one of `choices`.
String require_one_of(const catalog::Object& object, StringView name, const Strings& choices);

// The object of this name, which must be of this kind.
catalog::Object get_named(const String& name, const char* kind);

} // namespace cdc::job
