// What is known of a relation's past: whether it has one to show, and which instance keeps it.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

struct RelationPast {
    // A catalog, a temporary table, an extension's table or one of pg_cdc's own, which every query reads as it is.
    bool is_timeless = false;

    // The instance that captures the relation, or a partitioned table above it. Null if there is none.
    const catalog::Instance* instance = nullptr;
    Oid history_view = InvalidOid;
    Oid live_history_view = InvalidOid; // for a transform, which has none, its history view
    bool has_gaps = false;              // see store/schema/gaps.hpp

    bool is_captured() const { return instance != nullptr; }
    bool is_kept() const { return is_captured() && instance->keeps_history(); }
};

// Cached. Of several instances, an enabled one comes first, then one with a history, then the newest.
const RelationPast& past_of(Oid relation);

// A column of a captured relation as it is stored. Null if it is not, or has another type there, as it may in the store
// of a disabled table.
const catalog::StoredColumn* stored_column(Oid relation, const String& name);

// A captured table that inherits from a relation, at any depth; InvalidOid if there is none.
Oid captured_descendant(Oid relation);

// `table public.orders`, `sequence public.numbers` and so on.
String describe_relation(Oid relation);

} // namespace cdc::store
