// The LSNs under which a transform's store gets the changes of one apply: ascending, unique, and within a range.
#pragma once

#include "catalog/object.hpp"

namespace cdc::transform {

class InstantLsns {
public:
    // For instants that are their own LSNs.
    InstantLsns() = default;

    // Nothing if the range is too short.
    static std::optional<InstantLsns> within(const Vector<TimestampTz>& instants, Lsn first, Lsn last);

    Lsn of(TimestampTz instant) const { return lsns_.empty() ? instant : lsns_.at(instant); }

private:
    Map<TimestampTz, Lsn> lsns_;
};

} // namespace cdc::transform
