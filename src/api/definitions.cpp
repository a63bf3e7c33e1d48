// SQL functions that give objects as the calls that make them.
#include "definitions/definitions.hpp"

#include "pg/function.hpp"

namespace cdc::api {

CDC_FUNCTION(cdc_definition) {
    return call.result(definitions::definition_of(call.get<String>("name")));
}

CDC_FUNCTION(cdc_export_definitions) {
    return call.result(definitions::export_all());
}

} // namespace cdc::api
