#include "catalog/lifecycle.hpp"

#include "catalog/dependencies.hpp"
#include "pg/error.hpp"

namespace cdc::catalog {

Object Declarer::declare(const String& name, StringView kind) {
    std::optional<Object> existing = find_object(name);
    // For what has no tables, insert_object() has the better advice on a name that is taken.
    if (!existing || (existing->kind != kind && contains(kind::of_jobs, kind))) {
        return create();
    }
    if (existing->kind != kind) {
        pg::fail(ERRCODE_DUPLICATE_OBJECT, text("{} already exists", existing->display()),
                 {.hint = "Choose another name, or remove it and its tables with cdc_drop(name, drop_data => true)."});
    }
    require_owner(*existing);
    Object object = existing->is_model() ? lock_with_dependencies(*existing) : std::move(*existing);
    if (!replace(object)) {
        require_same(object);
    }
    return object;
}

void lock_listed(FunctionRef<Set<ObjectId>()> wanted) {
    for (Set<ObjectId> held, ids = wanted(); ids != held; ids = wanted()) {
        lock_objects(ids);
        held = ids;
    }
}

Object lock_with_dependencies(const Object& object) {
    lock_listed([&] {
        const Vector<ObjectId> reads = dependencies_of(object.id);
        Set<ObjectId> ids(reads.begin(), reads.end());
        ids.insert(object.id);
        if (const ObjectId store = object.is_transform() ? store_of(object.id) : 0; store != 0) {
            ids.insert(store);
        }
        return ids;
    });
    return get_object(object.id);
}

} // namespace cdc::catalog
