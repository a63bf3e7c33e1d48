// The audit log, and the difference between two instants.
#include "store/audit/audit.hpp"

#include "api/names.hpp"
#include "pg/instants.hpp"

namespace cdc::api {
namespace {

void require_times_in_order(TimestampTz from, TimestampTz to) {
    if (from > to) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "from_time must not be after to_time",
                 {.detail = text("They are {} and {}.", pg::instant_text(from), pg::instant_text(to))});
    }
}

// Only a transform's key can have a NULL.
std::optional<Vector<std::optional<String>>> key_argument(const pg::Call& call, bool may_have_nulls) {
    const std::optional<pg::Value> given = call.value("key_values");
    if (!given) {
        return std::nullopt;
    }
    if (!may_have_nulls) {
        const auto values = pg::from_datum<Strings>(given->datum);
        return Vector<std::optional<String>>(values.begin(), values.end());
    }
    Vector<std::optional<String>> values;
    ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(given->datum), 0, nullptr);
    for (NullableDatum each{}; array_iterate(elements, &each.value, &each.isnull);) {
        values.push_back(each.isnull ? std::nullopt : std::optional(pg::from_datum<String>(each.value)));
    }
    return values;
}

} // namespace

CDC_FUNCTION(cdc_audit_log) {
    const auto table = call.value("name") ? std::optional(table_argument(call)) : std::nullopt;
    const store::AuditRequest request{.table = table,
                                      .key_values = key_argument(call, table && table->options.has("transform")),
                                      .from_time = call.optional<int64>("from_time").value_or(DT_NOBEGIN),
                                      .to_time = call.optional<int64>("to_time").value_or(DT_NOEND),
                                      .lsn = call.optional<int64>("lsn"),
                                      .actor = call.optional<String>("actor"),
                                      .login = call.optional<String>("login")};
    if (request.key_values && !request.table) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "key_values needs the name of a table");
    }
    require_times_in_order(request.from_time, request.to_time);
    store::write_audit_log(request, pg::ResultSet(call));
    return Datum{};
}

CDC_FUNCTION(cdc_diff) {
    const catalog::Object table = table_argument(call);
    const auto from = call.get<int64>("from_time");
    const auto to = call.get<int64>("to_time");
    require_times_in_order(from, to);
    store::write_diff(table, from, to, pg::ResultSet(call));
    return Datum{};
}

} // namespace cdc::api
