// What cdc.status says of a model beside its state.
#include "model/base/model.hpp"
#include "model/base/model_state.hpp"

namespace cdc::model {

Strings remarks(const catalog::Object& model) {
    Strings found;
    const auto add = [&](int64 count, const char* reason) {
        if (count > 0) {
            found.push_back(text("{} source {} left out for {}", count, count == 1 ? "row is" : "rows are", reason));
        }
    };
    const ModelState state = ModelState::of(model);
    add(state.keyless_rows.value_or(0), state.adopted_at ? "a key that is NULL or doesn't fit" : "a NULL key");
    add(state.displaced_rows.value_or(0), "a displaced driving key");
    if (state.unknown_until && model.kind != "fact") {
        found.emplace_back("the past of a column that it reads is unknown");
    }
    return found;
}

} // namespace cdc::model
