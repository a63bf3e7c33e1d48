#include "transform/keep/instant_lsns.hpp"

namespace cdc::transform {

std::optional<InstantLsns> InstantLsns::within(const Vector<TimestampTz>& instants, Lsn first, Lsn last) {
    int64 left = std::ssize(instants);
    if (left > 0 && left > last - first + 1) {
        return std::nullopt;
    }
    InstantLsns result;
    Lsn next = first;
    for (const TimestampTz instant : instants) {
        const Lsn lsn = std::clamp(instant, next, last - --left);
        result.lsns_.emplace_hint(result.lsns_.end(), instant, lsn);
        next = lsn + 1;
    }
    return result;
}

} // namespace cdc::transform
