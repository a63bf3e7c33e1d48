// A model's basis is what its stored rows depend on beside its definition and its sources' rows and types: how its keys
// are compared and hashed, which conversions are checked, and whether it records provenance. The state lists it, and a
// model whose design has another basis is reshaped, rehashed and recomputed at its next apply. Version 0.1.0 listed
// none, so its models are recomputed just where they have one.
#pragma once

#include "model/engine/plan.hpp"

namespace cdc::model {

bool has_new_basis(const Plan& plan);

// Notes the design's basis in the plan's definition, which the caller saves.
void note_basis(Plan& plan);

// Makes a model count as having a new basis. The caller saves the model.
void outdate_basis(catalog::Object& model);

// Brings the model's tables to its basis and its sources' types, short of recomputing them. Returns whether keys have
// changed.
bool move_to_basis(Plan& plan);

} // namespace cdc::model
