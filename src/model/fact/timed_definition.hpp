// The part of a fact's definition that `every` and `milestones` make. See base/timed_columns.hpp.
#pragma once

#include "model/declare/resolver.hpp"

namespace cdc::model {

class TimedDefinition {
public:
    // Takes `every`, and the names of the milestones.
    TimedDefinition(const Declaration& declaration, Definition& definition);

    // What the call's expressions call the timed columns.
    const Strings& names() const { return names_; }

    // Follows the call's other values. Adds a condition and an attribute for each milestone, and the default event
    // time.
    void add_values(Resolver& resolver);

    // Gives the timed columns their reserved names, once the definition has its input.
    void finish() const;

private:
    struct Milestone {
        String condition;
        String name;
    };

    static Milestone read_milestone(const String& written);
    int32 number_for(const String& condition, const Input& input) const;

    const Declaration& declaration_;
    Definition& definition_;
    Vector<Milestone> milestones_;
    Strings names_;
    Strings reserved_names_; // one for each of names_
};

} // namespace cdc::model
