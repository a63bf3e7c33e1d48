// Facts: the last state of each source row, with the versions of its dimensions that were valid at its time.
#include "model/dimension/description.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/fact/fact_rules.hpp"
#include "model/fact/members.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// The description lacks the table, which a new fact has yet to get.
Star describe_fact(const catalog::Object& fact, const Definition& definition) {
    Star star;
    for (const Reference& reference : definition.references) {
        star.dimensions.push_back(describe_dimension(dependency(fact, reference.model)));
        star.dimensions.back().role = reference.role;
        star.dimensions.back().fact_column = definition.housekeeping_name(key_column_for(reference.role));
    }
    star.measures = definition.settings.measures;
    star.attributes = definition.inputs.front().attribute_names();
    star.attributes.erase(star.attributes.begin(),
                          star.attributes.begin() + static_cast<std::ptrdiff_t>(star.measures.size()));
    if (definition.settings.is_aggregated) {
        star.attributes.clear(); // the milestones are in the detail table alone
    }
    star.event_time = definition.settings.is_aggregated ? String() : definition.housekeeping_name("event_time");
    return star;
}

Design* design_fact(const catalog::Object& model, const Definition& definition) {
    const Input& input = definition.inputs.front();
    Star star = describe_fact(model, definition);
    WantedTypes wanted{{event_time_value, {TIMESTAMPTZOID}}};
    for (std::size_t i = 0; i < star.dimensions.size(); ++i) {
        const Fields key = business_key_of(star.dimensions[i]);
        if (input.find_value(reference_value(i, key.size() - 1)) == nullptr ||
            input.find_value(reference_value(i, key.size())) != nullptr) {
            fail_for_new_key(model, definition.references[i].model);
        }
        for (std::size_t part = 0; part < key.size(); ++part) {
            wanted[reference_value(i, part)] = key[part].type;
        }
    }
    auto* timelines =
        pg::make<FactTimelines>(model, definition, fact_projections(model, definition, wanted), std::move(star));
    return design_fact_tables(model, definition, *timelines);
}

} // namespace

const Kind fact_kind{.name = "fact", .define = define_fact, .design = design_fact, .follows_references = true};

Star star_of(const catalog::Object& fact) {
    if (fact.kind != fact_kind.name) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a fact", fact.display()));
    }
    Star star = describe_fact(fact, Definition::of(fact));
    star.table = table_of(fact);
    return star;
}

} // namespace cdc::model
