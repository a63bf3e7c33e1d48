// What a sink must ship beside the changes in its stores' change tables.
//
// Whatever rewrites a model's row or a store's past leaves a **mark** for each sink of that source, in its own
// transaction. A shipment takes the marks that its snapshot sees. Following a mark twice does no harm.
#pragma once

#include "catalog/access.hpp"

namespace cdc::catalog {

struct SinkMark {
    enum class Action : char {
        // The row of a model with `key` has come, changed or gone, or a store's versions with `key` have been restated.
        changed = 'c',
        // Rows must be shipped again, and none has gone. The copy goes in pieces.
        copy = 'r',
        // Such a copy is under way. Only a shipment writes this.
        copying = 'g',
        // All rows must be shipped again in one transaction, and those that are gone must go. Versions that have
        // expired here stay in the target.
        replace = 'a',
        // A store has lost the versions with `key` that began at or before `until`.
        forget = 'k',
        // A store has lost the values of `ordinals` in the versions with `key` that ended at or before `until`, and in
        // an open one that began before. `until` may be infinity. An empty key stands for all.
        blank = 'v',
        // At `until`, an expression other than a plain cast has converted a store's values of `ordinals`. The target
        // can't do that to the versions that have expired here, so it sets those columns aside.
        convert = 't',
        // At `until`, the label key[0] of the enum in a store's key column `ordinals` has become key[1].
        relabel = 'l',
        // `key` is a whole version that the store lost with a partition at `until`; see store/schema/shipped_past.hpp.
        departed = 'd',
        // The target may have versions under an earlier form of their keys. No shipment takes or counts this.
        former_keys = 'f',
    };

    Action action;
    Vector<std::optional<String>> key = {}; // under pinned formats
    Vector<int32> key_ordinals = {};        // the store's columns that `key` has; a model's key is sink::Source::key
    Vector<int32> ordinals = {};
    TimestampTz until = DT_NOEND;
};

Vector<ObjectId> sinks_of(ObjectId source);

// A sink follows by its marks alone, so whoever changes a source needn't wait for the lock that a shipment holds.
Vector<ObjectId> dependents_besides_sinks(ObjectId source);

// Leaves a mark for each sink of a capture instance or a model. It waits for no sink.
void mark_for_sinks(ObjectId source, const SinkMark& mark);
void mark_for_sink(ObjectId sink, ObjectId source, const SinkMark& mark);

// Leaves a `copy` or `replace` mark for each sink, unless this transaction has already.
void ship_again(ObjectId source, SinkMark::Action action);

// Whether this transaction has left such a mark, and not taken it since.
bool has_marked(ObjectId sink, ObjectId source, SinkMark::Action action);

bool has_mark(ObjectId sink, ObjectId source, SinkMark::Action action, Snapshot snapshot);

// Whether a sink has yet to copy all of a source, so that none of its rows may expire.
bool awaits_copy(ObjectId sink, ObjectId source, Snapshot snapshot);

// The actions of a sink's marks on a source, at a cost that doesn't grow with their number.
Set<SinkMark::Action> marked_actions(ObjectId sink, ObjectId source, Snapshot snapshot);

// Visits the marks with an action, and removes them. A mark, and whatever `visit` allocates, lasts until it returns.
void take_sink_marks(ObjectId sink, ObjectId source, SinkMark::Action action, Snapshot snapshot,
                     FunctionRef<void(const SinkMark&)> visit);

// The same, but the marks stay.
void read_sink_marks(ObjectId sink, ObjectId source, SinkMark::Action action, Snapshot snapshot,
                     FunctionRef<void(const SinkMark&)> visit);

} // namespace cdc::catalog
