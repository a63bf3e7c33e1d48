#include "model/declare/implied_inputs.hpp"

#include "catalog/instance.hpp"
#include "model/declare/declare.hpp"
#include "model/kind/kinds.hpp"
#include "model/base/model.hpp"

namespace cdc::model {
namespace {

bool cover_all(const Vector<Input>& inputs, const Vector<Input>& others) {
    return std::all_of(others.begin(), others.end(), [&](const Input& other) {
        return std::any_of(inputs.begin(), inputs.end(), [&](const Input& input) { return input.covers(other); });
    });
}

// Replaces the inputs that a model has brought to another. Returns whether that one's rows may differ for it.
bool replace_implied(Vector<Input>& inputs, const String& via, const Vector<Input>& implied) {
    const Vector<Input> before = inputs;
    const auto is_implied = [&](const Input& input) { return input.via == via; };
    const auto first = std::find_if(inputs.begin(), inputs.end(), is_implied) - inputs.begin();
    inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_implied), inputs.end());
    inputs.insert(inputs.begin() + first, implied.begin(), implied.end());
    return !cover_all(before, inputs) || !cover_all(inputs, before);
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

} // namespace

void add_implied_inputs(const catalog::Object& model, const Definition& definition,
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
    for (const auto& entry : implied) {
        if (const catalog::Object referenced = catalog::get_object(entry.first); referenced.is_model()) {
            amend(referenced,
                  [&](Definition& theirs) { return replace_implied(theirs.inputs, model.name, entry.second); });
        }
    }
}

void withdraw(const catalog::Object& model) {
    for (const ObjectId id : catalog::dependencies_of(model.id)) {
        const catalog::Object referenced = catalog::get_object(id);
        const Vector<Input> inputs = referenced.is_model() ? Definition::of(referenced).inputs : Vector<Input>();
        if (std::any_of(inputs.begin(), inputs.end(), [&](const Input& input) { return input.via == model.name; })) {
            amend(referenced, [&](Definition& theirs) {
                note_former_inputs(theirs, model.name);
                const bool has_fewer_keys = replace_implied(theirs.inputs, model.name, {});
                if (has_fewer_keys) {
                    kind_of(referenced).keep_rows(referenced, theirs);
                }
                return has_fewer_keys;
            });
        }
    }
}

} // namespace cdc::model
