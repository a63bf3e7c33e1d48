// What cdc.status says of a model beside its state.
#include "model/engine/left_out.hpp"
#include "model/base/model.hpp"

namespace cdc::model {

Strings remarks(const catalog::Object& model) {
    Strings found;
    const auto add = [&](const char* name, const char* reason) {
        if (const int64 count = noted_count(model.options, (String("state.") + name).c_str()); count > 0) {
            found.push_back(text("{} source {} left out for {}", count, count == 1 ? "row is" : "rows are", reason));
        }
    };
    add(keyless_rows_state, model.options.has("state.adopted_at") ? "a key that is NULL or doesn't fit" : "a NULL key");
    add(displaced_rows_state, "a displaced driving key");
    return found;
}

} // namespace cdc::model
