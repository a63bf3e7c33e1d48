// The syntax of a job's steps.
#pragma once

#include <optional>

#include "core/memory.hpp"

namespace cdc {

// A name, `sql: <script>`, or `for each (<query>): <step>`. The parts point into the parsed text.
struct StepText {
    enum class Kind { name, script, loop };

    Kind kind;
    StringView text; // the name, the script or the loop's query
    StringView body; // the step that a loop repeats
};

// Nothing if a part is empty, or if a loop lacks its parenthesis or colon.
std::optional<StepText> parse_step(StringView step);

} // namespace cdc
