#include "store/audit/wanted.hpp"

namespace cdc::store::audit {

Wanted::Wanted(const catalog::Instance& table, const AuditRequest& call) : instance(table), request(call) {
    if (!request.key_values) {
        return;
    }
    Vector<int> indexes = instance.key_indexes();
    if (instance.is_derived() && instance.columns[indexes.front()].dropped) {
        indexes.clear();
    }
    if (request.key_values->size() != indexes.size()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 indexes.empty() ? String("key_values must be empty, since the key has no columns")
                                 : text("key_values must have one value for each of ({})", join(instance.key_names())));
    }
    key = capture::Image::allocate(instance.columns.size());
    for (std::size_t part = 0; const int i : indexes) {
        if (const std::optional<String>& value = (*request.key_values)[part++]) {
            key.values[i] = pg::from_text(instance.columns[i].type.base().type, *value);
            key.nulls[i] = false;
        }
    }
}

bool Wanted::passes(const Entry& entry) const {
    const auto is_named = [](const std::optional<String>& name, NullableDatum value) {
        return !name || (!value.isnull && pg::from_datum<String>(value.value) == *name);
    };
    return entry.time >= request.from_time && entry.time <= request.to_time &&
           (!request.lsn || (entry.lsn != no_lsn && entry.lsn == *request.lsn)) &&
           is_named(request.login, entry.login) && is_named(request.actor, entry.actor);
}

} // namespace cdc::store::audit
