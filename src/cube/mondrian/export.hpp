// A cube as the schema of another OLAP server.
#pragma once

#include "catalog/object.hpp"

namespace cdc::cube {

// The only format is `mondrian`: a schema for Mondrian 3.
String export_schema(const catalog::Object& object, const String& format);

} // namespace cdc::cube
