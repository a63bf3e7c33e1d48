#include "model/engine/plan.hpp"

#include "model/engine/provenance.hpp"

namespace cdc::model {
namespace {

Vector<catalog::Object> followed_besides(const Set<String>& tables, const catalog::Object& model,
                                         const Definition& definition) {
    Vector<catalog::Object> followed;
    const Strings names = definition.reads();
    for (std::size_t i = kind_of(model).follows_references ? 0 : definition.references.size(); i < names.size(); ++i) {
        if (tables.contains(names[i])) {
            continue;
        }
        if (catalog::Object read = dependency(model, names[i]); read.is_model()) {
            followed.push_back(std::move(read));
        }
    }
    return followed;
}

} // namespace

// The engine's queries are index lookups by the thousand, which look dear enough to compile and aren't.
Plan::PinnedSettings::PinnedSettings() {
    pg::pin_syntax(*this);
    set("jit", "off");
}

Plan::Plan(catalog::Object& model)
    : object(model), definition(Definition::of(model)), design(*kind_of(model).design(model, definition)) {
    add_provenance(model, design);
}

Vector<const Layout*> Plan::layouts() const {
    Vector<const Layout*> all;
    for (const Stage& stage : design.stages) {
        for (const Rules* rules : stage.tables) {
            all.insert(StringView(rules->layout.role) == "table" ? all.begin() : all.end(), &rules->layout);
        }
    }
    return all;
}

TimestampTz Plan::history_from() const {
    const pg::LatestSnapshot snapshot;
    const TimelineSource& timelines = *design.stages.front().timelines;
    const Lsn forgotten = timelines.forgotten_through();
    return std::max(timelines.history_from(), forgotten == no_lsn ? DT_NOBEGIN : forgotten + 1);
}

void Plan::save() {
    if (pg::Json stored = definition.to_json(); stored != object.definition) {
        object.definition = std::move(stored);
        catalog::update_object(object);
    }
}

Vector<catalog::Object> followed_models(const catalog::Object& model, const Definition& definition) {
    return followed_besides({}, model, definition);
}

// The plan has looked up its sources already.
Vector<catalog::Object> followed_models(const Plan& plan) {
    Strings tables;
    if (plan.design.sources != nullptr) {
        for (const Projection* input : plan.design.sources->inputs) {
            if (!input->source().object.is_model()) {
                tables.push_back(input->source().object.name);
            }
        }
    }
    return followed_besides({tables.begin(), tables.end()}, plan.object, plan.definition);
}

} // namespace cdc::model
