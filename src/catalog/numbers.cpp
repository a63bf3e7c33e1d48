#include "catalog/numbers.hpp"

#include "catalog/access.hpp"

namespace cdc::catalog {

int64 next_number(const char* sequence, int64 highest) {
    // pg_sequence_last_value() doesn't tell where a sequence stands after setval(…, false).
    const pg::Value name(REGCLASSOID, ObjectIdGetDatum(relation(sequence)));
    const Sql statement = sql(R"(
        SELECT CASE WHEN last_value + is_called::int::numeric BETWEEN $2 + 1 AND $2 + 1 + (seqmax - $2) / 2
                    THEN nextval($1) ELSE 0 END
        FROM cdc.{sequence}, pg_sequence WHERE seqrelid = $1)",
                              {{"sequence", Identifier{sequence}}});
    const auto drawn = query(statement, {name, highest}).front().get<int64>(0);
    return drawn > highest ? drawn : query("SELECT setval($1, $2 + 1)", {name, highest}).front().get<int64>(0);
}

} // namespace cdc::catalog
