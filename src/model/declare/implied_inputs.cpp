#include "model/declare/implied_inputs.hpp"

#include "catalog/instance.hpp"
#include "generated/new_objects.hpp"
#include "model/declare/declare.hpp"
#include "model/kind/kinds.hpp"
#include "model/base/model.hpp"
#include "model/engine/foreign_keys.hpp"

namespace cdc::model {
namespace {

bool cover_all(const Vector<Input>& inputs, const Vector<Input>& others) {
    return std::all_of(others.begin(), others.end(), [&](const Input& other) {
        return std::any_of(inputs.begin(), inputs.end(), [&](const Input& input) { return input.covers(other); });
    });
}

bool hold_other_keys(const Vector<Input>& a, const Vector<Input>& b) {
    return !cover_all(a, b) || !cover_all(b, a);
}

// Replaces the inputs that a model has brought to another.
void replace_implied(Vector<Input>& inputs, const String& via, const Vector<Input>& implied) {
    const auto is_implied = [&](const Input& input) { return input.via == via; };
    const auto first = std::find_if(inputs.begin(), inputs.end(), is_implied) - inputs.begin();
    inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_implied), inputs.end());
    inputs.insert(inputs.begin() + first, implied.begin(), implied.end());
}

// The keys that these inputs have brought stay, and cdc_forget has to find them.
void note_former_inputs(Definition& definition, const String& via) {
    for (const Input& input : definition.inputs) {
        const std::optional<catalog::Object> source = catalog::find_object(input.source());
        if (input.via != via || !source) {
            continue;
        }
        const catalog::Instance instance = catalog::get_instance(source->id);
        FormerInput former{input.source(), {}};
        for (const String& name : input.key) {
            const auto is_it = [&](const catalog::StoredColumn& column) { return column.name == name; };
            if (const auto found = std::find_if(instance.columns.begin(), instance.columns.end(), is_it);
                found != instance.columns.end()) {
                former.ordinals.push_back(found->ordinal);
            }
        }
        if (former.ordinals.size() == input.key.size()) {
            definition.state.former_inputs.push_back(former);
        }
    }
}

// For each referenced model, the inputs that it gets, in the order of the models that bring them.
using Additions = Map<ObjectId, Vector<std::pair<String, Vector<Input>>>>;

void note_implied(Additions& additions, const catalog::Object& model, const Definition& definition,
                  const Vector<ObjectId>& read_before) {
    if (kind_of(model).inputs_for_references == nullptr) {
        return;
    }
    Map<ObjectId, Vector<Input>> implied;
    for (const ObjectId id : read_before) {
        implied[id];
    }
    for (const auto& [reference, input] : kind_of(model).inputs_for_references(model, definition)) {
        implied[dependency(model, reference).id].push_back(input);
    }
    for (auto& [id, inputs] : implied) {
        additions[id].emplace_back(model.name, std::move(inputs));
    }
}

void add_to(ObjectId id, const Additions::mapped_type& inputs_by_model) {
    if (const catalog::Object referenced = catalog::get_object(id); referenced.is_model()) {
        amend(referenced, [&](Definition& theirs) {
            const Vector<Input> before = theirs.inputs;
            for (const auto& [via, inputs] : inputs_by_model) {
                replace_implied(theirs.inputs, via, inputs);
            }
            return hold_other_keys(before, theirs.inputs);
        });
    }
}

} // namespace

void add_implied_inputs(const catalog::Object& model, const Definition& definition,
                        const Vector<ObjectId>& read_before) {
    Additions additions;
    note_implied(additions, model, definition, read_before);
    for (const auto& [id, inputs] : additions) {
        add_to(id, inputs);
    }
}

void add_implied_inputs(const Vector<ObjectId>& new_models) {
    Additions additions;
    for (const ObjectId id : new_models) {
        const catalog::Object model = catalog::get_object(id);
        note_implied(additions, model, Definition::of(model), {});
    }
    for (const auto& entry : additions) {
        generated::as_one_of_many([&] { add_to(entry.first, entry.second); });
    }
}

void withdraw(const catalog::Object& model) {
    drop_unwanted_keys(model, {});
    for (const ObjectId id : catalog::dependencies_of(model.id)) {
        const catalog::Object referenced = catalog::get_object(id);
        const Vector<Input> inputs = referenced.is_model() ? Definition::of(referenced).inputs : Vector<Input>();
        if (std::any_of(inputs.begin(), inputs.end(), [&](const Input& input) { return input.via == model.name; })) {
            amend(referenced, [&](Definition& theirs) {
                note_former_inputs(theirs, model.name);
                const Vector<Input> before = theirs.inputs;
                replace_implied(theirs.inputs, model.name, {});
                const bool has_fewer_keys = hold_other_keys(before, theirs.inputs);
                if (has_fewer_keys) {
                    kind_of(referenced).keep_rows(referenced, theirs);
                }
                return has_fewer_keys;
            });
        }
    }
}

} // namespace cdc::model
