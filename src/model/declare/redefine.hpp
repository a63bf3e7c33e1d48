// Giving a model another definition, and bringing its tables and the models that are built on it in line with that.
#pragma once

#include "model/engine/plan.hpp"

namespace cdc::model {

// Saves a definition with its dependencies, and makes the model due. Returns whether the model reads an object that it
// didn't before.
bool save_definition(catalog::Object& model, const Definition& definition);

// Gives a model's tables the shape that its plan asks for, and indexes its sources. It runs as the model's owner.
void conform_to(Plan& plan, const Definition& earlier);

// Replaces a model's definition, and recomputes the model as far as it is applied.
void redefine(catalog::Object& model, const Definition& earlier, Definition definition);

} // namespace cdc::model
