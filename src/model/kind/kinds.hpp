// The kinds of model that the timeline engine runs.
#pragma once

#include "model/kind/request.hpp"
#include "model/kind/rules.hpp"

namespace cdc::model {

using ImpliedInputs = Vector<std::pair<String, Input>>; // by the name of the model that gets each

struct Kind {
    const char* name;

    // Fills in a definition that has its stem and column names.
    void (*define)(const Declaration& declaration, Definition& definition);

    // As the model's owner. The definition outlives the design.
    Design* (*design)(const catalog::Object& model, const Definition& definition);

    // Only for a kind that can be the source of others.
    const Origin& (*origin)(const catalog::Object& model) = nullptr;

    // Whether it follows the changes of the models that it references, and not only their keys.
    bool follows_references = false;

    bool adopts_tables = false;

    // Whether facts hold the keys of its versions.
    bool is_dimension = false;

    // The inputs that it adds to the models that it references, so that they hold each key that it does.
    ImpliedInputs (*inputs_for_references)(const catalog::Object& model, const Definition& definition) = nullptr;

    // For a kind that gets such inputs: notes in its definition that the rows it has are to outlast one.
    void (*keep_rows)(const catalog::Object& model, Definition& definition) = nullptr;
};

// An error if the object is not a model of one of these kinds.
const Kind& kind_of(const catalog::Object& model);

extern const Kind dimension_kind;
extern const Kind date_dimension_kind;
extern const Kind hierarchy_kind;
extern const Kind hub_kind;
extern const Kind link_kind;
extern const Kind satellite_kind;
extern const Kind pit_kind;
extern const Kind bridge_kind;
extern const Kind fact_kind;

} // namespace cdc::model
