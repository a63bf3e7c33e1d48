#include "transform/query/definition.hpp"

#include "pg/error.hpp"

namespace cdc::transform {

Definition Definition::of(const catalog::Object& transform) {
    return pg::from_json<Definition>(transform.definition.root());
}

pg::Json Definition::to_json() const {
    return pg::to_json(*this);
}

void Definition::save_in(catalog::Object& transform) const {
    transform.definition = to_json();
    catalog::update_object(transform);
}

Vector<ObjectId> Definition::reads() const {
    Vector<ObjectId> objects;
    for (const InputReading& input : inputs) {
        objects.push_back(input.object().id);
    }
    return objects;
}

catalog::Object InputReading::object() const {
    std::optional<catalog::Object> found = catalog::find_object(source);
    if (!found) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("the transform reads \"{}\", which no longer exists", source),
                 {.hint = "Declare the transform again, passing replace => true."});
    }
    return std::move(*found);
}

bool Definition::means_the_same(const Definition& other) const {
    const auto meaning = [](const Definition& definition) {
        Definition kept;
        kept.text = definition.text;
        kept.inputs = definition.inputs;
        for (InputReading& input : kept.inputs) {
            input.relation.clear();
        }
        kept.key = definition.key;
        kept.every = definition.every;
        kept.time_zone = definition.time_zone;
        kept.history = definition.history;
        return kept.to_json();
    };
    return meaning(*this) == meaning(other);
}

} // namespace cdc::transform
