#include "api/names.hpp"

#include "store/views/grants.hpp"

namespace cdc::api {

catalog::Object table_argument(const pg::Call& call) {
    return catalog::find_table(call.get<String>("name"));
}

catalog::Object own_table_argument(const pg::Call& call, const char* action) {
    return catalog::find_own_table(call.get<String>("name"), action);
}

catalog::Object readable_table(const String& name) {
    catalog::Object object = catalog::find_table(name);
    store::require_readable(object.id);
    return object;
}

double share_argument(const pg::Call& call, StringView argument) {
    const auto share = call.get<double>(argument);
    if (!(share >= 0 && share <= 1)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("{} must be from 0 to 1", argument));
    }
    return share;
}

std::optional<Strings> columns_argument(const pg::Call& call, StringView argument) {
    std::optional<Strings> names = call.optional<Strings>(argument);
    if (names) {
        std::transform(names->begin(), names->end(), names->begin(), pg::parse_identifier);
    }
    return names;
}

} // namespace cdc::api
