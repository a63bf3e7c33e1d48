#include "model/base/kept_versions.hpp"

extern "C" {
#include "parser/parse_type.h"
}

namespace cdc::model {

String kept_type_state(const String& attribute) {
    return text("kept_type.{}", attribute);
}

std::optional<pg::ColumnType> kept_type(const catalog::Object& model, const String& attribute) {
    const String name = model.options.text(text("state.{}", kept_type_state(attribute)));
    if (name.empty()) {
        return std::nullopt;
    }
    pg::ColumnType type;
    parseTypeString(name.c_str(), &type.type, &type.modifier, {});
    type.collation = get_typcollation(type.type);
    return type;
}

} // namespace cdc::model
