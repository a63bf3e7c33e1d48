// The variables that queries read with cdc_variable().
#pragma once

#include "pg/value.hpp"

namespace cdc::job {

using Values = Map<String, std::optional<String>>;

// A JSON object as values, and back. Empty text is no values.
Values values_from_json(const String& json);
String json_of(const Values& values);

// Keeps its values in the memory context that it was made in.
class Variables {
public:
    // `defaults` come from the job and its configuration; `own` are the run's, and hide them.
    explicit Variables(const Values& defaults = {}, const Values& own = {});
    Variables(const Variables& other);
    Variables& operator=(const Variables& other);
    ~Variables() = default;

    // Null if there is no such variable.
    const std::optional<String>* find(StringView name) const;
    void set(const String& name, const std::optional<String>& value);
    const Values& own() const { return layers_[1]; }

    // A loop's row hides other variables until the loop's round ends.
    void enter(const Values& row);
    void leave() { layers_.pop_back(); }

private:
    MemoryContext home_ = CurrentMemoryContext;
    Vector<Values> layers_;
};

// The variables of the running step, or else the session's own.
Variables& current_variables();
void with_variables(Variables& variables, FunctionRef<void()> body);

// Makes every variable read as NULL, for planning a query before its variables are set.
void without_variables(FunctionRef<void()> body);

// An error if the variable is not set.
std::optional<String> read_variable(const String& name);

} // namespace cdc::job
