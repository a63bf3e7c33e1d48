#include "model/retype/retyped_tables.hpp"

#include "generated/ddl_locks.hpp"
#include "generated/dependents.hpp"
#include "model/base/vault_readers.hpp"
#include "model/kind/kinds.hpp"
#include "model/vault/vault_table.hpp"

namespace cdc::model {
namespace {

// The views of the vault name the equality of their keys' types, so their old queries may no longer fit.
std::optional<Sql> new_query(const catalog::Object& model, const String& role) {
    if (model.kind == catalog::kind::cube || kind_of(model).origin == nullptr) {
        return std::nullopt;
    }
    const VaultTable table(model);
    for (const View& view : table.views(table.definition.state.table(catalog::role::table).columns)) {
        if (role == view.role) {
            return view.query;
        }
    }
    return std::nullopt;
}

} // namespace

void retype_tables(const catalog::Object& model, FunctionRef<void()> alter) {
    generated::lock_relations_for_ddl(model.id);
    const VaultReaders readers(model);
    generated::retype_under_views(model.id, alter, [&](const String& role) { return new_query(model, role); });
    readers.resolve_again([](ObjectId reader) { generated::lock_object_for_ddl(reader); });
}

} // namespace cdc::model
