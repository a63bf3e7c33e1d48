// Letting the models that are built on another follow it within its transaction, paused or not, so that no reader sees
// them hold keys that it no longer has. They stay at their own positions in their sources' history.
#pragma once

#include "model/base/model.hpp"

namespace cdc::control {

// Applies a model at its cursor, which it must have: it reads what other models have changed, and takes a new basis.
// The caller holds its lock and those of the models that it reads.
model::Outcome apply_in_place(const catalog::Object& model);

// Does so for the readers of a model's journal, and for theirs. A fact that fails is left to point at the unknown
// member, and a cube that fails is emptied and counts as unfilled.
void restate_readers(const catalog::Object& model);

// The locks that restate_readers() may wait for.
Set<ObjectId> locks_for_restating(ObjectId model);

// The same for one fact, which then has no key that its dimensions lack.
void restate_fact(const catalog::Object& fact, bool is_dimension_filled);

// Points a fact's rows whose dimension row is missing at the unknown member. An error if that fails.
void settle_orphans(const catalog::Object& fact);

// Makes the models on a table record their provenance, before any of its history expires.
void prepare_for_expiry(const catalog::Object& table);

} // namespace cdc::control
