// Live views equal their source, or say why they can't.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Why an instance's live rows may differ from its source's. Versions that began before `since` are as they will stay,
// since a repair records its changes at its own time.
struct Doubt {
    TimestampTz since;
    String reason;
    String hint = {};
};

// Refuses a snapshot from before the store was converted to other types or another key.
void require_same_shape_since(const catalog::Instance& instance, Snapshot snapshot);

// `open_only` is for a query of the present rows alone: the history of a disabled table is still right.
std::optional<Doubt> find_doubt(const catalog::Instance& instance, Snapshot snapshot, bool open_only);

// A doubt that is found while reading the unapplied changes.
Doubt doubt_from_changes(const char* reason);

[[noreturn]] void refuse_live_read(const catalog::Instance& instance, const Doubt& doubt);

} // namespace cdc::store
