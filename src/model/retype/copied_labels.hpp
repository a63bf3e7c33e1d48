// Renaming an enum's label where a model holds its copies of that enum as text, beside labels that are gone.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

void rename_copied_label(const catalog::Object& model, const Definition& definition, Oid type, const String& old_label,
                         const String& new_label);

} // namespace cdc::model
