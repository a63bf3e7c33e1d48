#include "model/engine/basis.hpp"

#include "model/engine/journal_writer.hpp"
#include "model/engine/provenance.hpp"
#include "model/input/input_timelines.hpp"
#include "model/engine/table.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

Strings basis_of(const Plan& plan) {
    Strings terms = plan.design.stages.front().timelines->basis();
    const Strings more = plan.design.basis();
    terms.insert(terms.end(), more.begin(), more.end());
    if (provenance_in(plan.design) != nullptr) {
        terms.emplace_back("provenance");
    }
    if (const TimestampTz until = plan.design.stages.front().timelines->unknown_until(); until != DT_NOBEGIN) {
        terms.push_back(text("unknown values until {}", until));
    }
    return terms;
}

// Keys that are compared anew need other indexes. The model was granted indexes on these columns when it was declared.
void index_for_comparison(const InputTimelines& timelines) {
    for (const Projection* input : timelines.inputs) {
        const pg::RunAs owner(catalog::owner_of(input->source().object));
        timelines.keying.index(*input);
    }
    ErrorData* error = pg::attempt([&] { timelines.index_sources(); });
    if (error != nullptr && error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE) {
        ReThrowError(error);
    }
}

} // namespace

bool has_new_basis(const Plan& plan) {
    return plan.definition.state.basis != basis_of(plan);
}

void note_basis(Plan& plan) {
    const TimestampTz until = plan.design.stages.front().timelines->unknown_until();
    plan.definition.state.basis = basis_of(plan);
    plan.definition.state.unknown_until = until == DT_NOBEGIN ? std::nullopt : std::optional(until);
}

void outdate_basis(catalog::Object& model) {
    Definition definition = Definition::of(model);
    definition.state.basis = {"outdated"};
    model.definition = definition.to_json();
}

bool move_to_basis(Plan& plan) {
    note_untraced_rows(plan, plan.definition);
    note_basis(plan);
    const bool has_merged = plan.design.merge_for_new_types();
    reshape_tables(plan, plan.definition);
    if (plan.design.sources != nullptr && !plan.design.sources->basis().empty()) {
        index_for_comparison(*plan.design.sources);
    }
    start_readers_over(plan.object.id);
    return plan.design.rehash() || has_merged;
}

} // namespace cdc::model
