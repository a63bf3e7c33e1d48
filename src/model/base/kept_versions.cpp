#include "model/base/kept_versions.hpp"

extern "C" {
#include "parser/parse_type.h"
}

namespace cdc::model {

std::optional<pg::ColumnType> kept_type(const Definition& definition, const String& attribute) {
    const auto kept = definition.state.kept_types.find(attribute);
    if (kept == definition.state.kept_types.end()) {
        return std::nullopt;
    }
    pg::ColumnType type;
    parseTypeString(kept->second.c_str(), &type.type, &type.modifier, {});
    type.collation = get_typcollation(type.type);
    return type;
}

} // namespace cdc::model
