#include "store/schema/method.hpp"

#include "pg/error.hpp"
#include "store/schema/source.hpp"

namespace cdc::store {
namespace {

const MethodRegistration* last_registration = nullptr;

} // namespace

MethodRegistration::MethodRegistration(const CaptureMethod& method) noexcept
    : method_(method), next_(std::exchange(last_registration, this)) {}

const CaptureMethod& method_named(StringView name) {
    for (const MethodRegistration* each = last_registration; each != nullptr; each = each->next_) {
        if (name == each->method_.name()) {
            return each->method_;
        }
    }
    return method_for_users(name);
}

const CaptureMethod& method_for_users(StringView name) {
    Set<String> others;
    for (const MethodRegistration* each = last_registration; each != nullptr; each = each->next_) {
        if (!each->method_.is_for_users()) {
            continue;
        }
        if (name == each->method_.name()) {
            return each->method_;
        }
        others.insert(each->method_.name());
    }
    others.erase(catalog::trigger_capture);
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("\"{}\" is not a way to capture", name),
             {.hint = text("Use '{}', '{}' or '{}'.", catalog::trigger_capture,
                           join(Strings(others.begin(), others.end() - 1), "', '"), *others.rbegin())});
}

Strings CaptureMethod::default_key(Oid source) const {
    return natural_key(source);
}

void CaptureMethod::lock_source(Oid source) const {
    pg::lock_leaves(source, AccessShareLock);
    LockDatabaseObject(catalog::relation("relations"), source, 0, ExclusiveLock);
}

} // namespace cdc::store
