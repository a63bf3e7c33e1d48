// What the update scripts of the extension call.
#include "control/upgrade/regenerate.hpp"
#include "catalog/version.hpp"
#include "job/file/format.hpp"
#include "pg/function.hpp"
#include "pg/memory.hpp"
#include "worker/wake.hpp"

extern "C" {
#include "commands/extension.h"
}

namespace cdc::api {

CDC_FUNCTION(cdc_regenerate) {
    pg::require_owner(catalog::owner(), "extension pg_cdc");
    // Of a chain of update scripts, only the last leaves the catalog as this library knows it.
    if (creating_extension && std::is_lt(catalog::compare_with_library())) {
        return Datum{};
    }
    catalog::require_own_version();
    pg::require_read_committed("cdc.regenerate()");
    // The generated objects are no members of the extension.
    pg::with_value(creating_extension, false, [] {
        for (const catalog::Object& object : catalog::all_objects()) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            control::regenerate(object);
            if (object.kind == catalog::kind::file_format) {
                job::refresh_reader(object);
            }
        }
    });
    worker::wake_at_commit();
    return Datum{};
}

} // namespace cdc::api
