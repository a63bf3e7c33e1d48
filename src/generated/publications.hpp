// Keeping new tables out of a FOR ALL TABLES publication, whose subscribers stop at the first row of a table they lack.
#pragma once

#include "core/memory.hpp"

namespace cdc::generated {

// Refuses to generate tables for `subject` under such a publication. The hint is about `allow_publication`, the
// argument with which a caller passes over this check.
void require_no_publication(const String& subject);

} // namespace cdc::generated
