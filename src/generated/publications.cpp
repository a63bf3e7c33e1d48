#include "generated/publications.hpp"

#include "catalog/access.hpp"
#include "pg/error.hpp"

namespace cdc::generated {

void require_no_publication(const String& subject) {
    const Vector<pg::Row> publications =
        catalog::query("SELECT pubname::text FROM pg_publication WHERE puballtables ORDER BY 1");
    if (!publications.empty()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("publication \"{}\" would include the tables generated for {}",
                      publications.front().get<String>(0), subject),
                 {.detail = "It is FOR ALL TABLES, and a subscriber stops at the first row of a table that it lacks.",
                  .hint = "Publish the sources by name or with FOR TABLES IN SCHEMA. If the subscribers will have "
                          "these tables too, pass allow_publication => true."});
    }
}

} // namespace cdc::generated
