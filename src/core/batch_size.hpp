// How many changes a batch may have so that it takes a fraction of a second, learned from the batches before it.
#pragma once

#include <algorithm>
#include <cstdint>

namespace cdc {

// All zero, it knows nothing yet, so it can live in shared memory.
class BatchSize {
public:
    static constexpr std::int64_t smallest = 2000;
    static constexpr std::int64_t largest = 1000000;
    static constexpr std::int64_t target_microseconds = 250000;

    std::int64_t changes() const { return std::max(changes_, smallest); }

    // Work with a high cost for each batch would never catch up in small ones. The quickest batch bounds that cost, and
    // a batch may take twice as long.
    void learn(std::int64_t applied, std::int64_t microseconds) {
        const std::int64_t elapsed = std::max<std::int64_t>(microseconds, 1);
        const bool is_at_floor = changes() == smallest && applied < 2 * smallest;
        quickest_ = quickest_ == 0 || is_at_floor ? elapsed : std::min(quickest_, elapsed);
        const std::int64_t target = std::max(target_microseconds, 2 * quickest_);
        if (applied >= changes() || elapsed > target) {
            const auto fitting = static_cast<std::int64_t>(static_cast<double>(applied) * static_cast<double>(target) /
                                                           static_cast<double>(elapsed));
            changes_ = std::clamp(fitting, smallest, std::min(largest, fastest_growth * changes()));
        }
    }

private:
    static constexpr std::int64_t fastest_growth = 16;

    std::int64_t changes_ = 0;
    std::int64_t quickest_ = 0;
};

} // namespace cdc
