#include "model/vault/referrers.hpp"

#include "catalog/relations.hpp"
#include "pg/query.hpp"

namespace cdc::model {

Vector<Referrer> referrers_of(const VaultTable& table) {
    Vector<Referrer> found;
    for (const ObjectId id : catalog::dependents_of(table.object.id)) {
        const catalog::Object model = catalog::get_object(id);
        if (model.kind != "link" && model.kind != "satellite") {
            continue;
        }
        const VaultTable other(model);
        for (std::size_t i = 0; i < other.definition.references.size(); ++i) {
            if (const Reference& reference = other.definition.references[i]; reference.model == table.object.name) {
                found.push_back(
                    {other, other.role_column(i), contains(other.definition.settings.driving_key, reference.role)});
            }
        }
    }
    return found;
}

bool is_referred_to(const VaultTable& table, Datum key, pg::See see) {
    return std::ranges::any_of(referrers_of(table), [&](const Referrer& referrer) {
        const pg::RunAs owner(catalog::owner_of(referrer.table.object));
        return pg::execute(sql("SELECT FROM {table} WHERE {column} = $1 LIMIT 1",
                               {{"table", referrer.table.table()}, {"column", Identifier{referrer.column}}}),
                           {{table.key_type().type, key}}, {.see = see}) > 0;
    });
}

} // namespace cdc::model
