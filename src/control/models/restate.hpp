// Letting the models that are built on another follow it within its transaction, paused or not, so that no reader sees
// them hold keys that it no longer has. They stay at their own positions in their sources' history.
#pragma once

#include "model/base/model.hpp"

namespace cdc::control {

// Applies a model at its cursor, which it must have: it reads what other models have changed, and takes a new basis.
// The caller holds its lock and those of the models that it reads.
model::Outcome apply_in_place(const catalog::Object& model);

// Does so for the readers of a model's journal, and for theirs. A fact that fails is left to point at the unknown
// member, and a cube that fails counts as unfilled. Unless `waits`, a reader that is busy and not paused is passed
// over.
void restate_readers(const catalog::Object& model, bool waits = true);

// The same for one fact, which then has no key that its dimensions lack.
void restate_fact(const catalog::Object& fact, bool is_dimension_filled);

// Makes the models on a table record their provenance, before any of its history expires.
void prepare_for_expiry(const catalog::Object& table);

} // namespace cdc::control
