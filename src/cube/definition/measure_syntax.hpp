// An element of a cube's option `measures`, as it is written.
#pragma once

#include "cube/definition/measures.hpp"

namespace cdc::cube {

struct WrittenMeasure {
    // ytd, prior or share, with the two parts of its second argument, `role.period`. Either may be empty.
    struct Call {
        String function;
        String role = {};
        String period = {};
    };

    String name;
    std::optional<Aggregator> aggregator; // nothing if the operand stands alone
    String operand;                       // empty in count(*)
    Vector<Call> calls = {};              // the innermost first
};

// An error if the text is malformed.
WrittenMeasure parse_measure(const String& written);

} // namespace cdc::cube
