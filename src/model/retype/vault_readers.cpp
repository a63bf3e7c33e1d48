#include "model/base/vault_readers.hpp"

#include "model/input/origin.hpp"
#include "model/kind/kinds.hpp"
#include "model/retype/expressions.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// None if the table has lost a column, or a parent.
Vector<pg::Column> offered_columns(const catalog::Object& table) {
    Vector<pg::Column> columns;
    pg::attempt([&] { columns = origin_of(table).columns; });
    return columns;
}

// Text may stand in for an enum that has lost labels, and doesn't sort as the enum did: see read_stored().
bool is_resolved_again(const pg::ColumnType& before, const pg::ColumnType& after) {
    return before.type != after.type && !(type_is_enum(before.type) && after.type == TEXTOID);
}

} // namespace

VaultReaders::VaultReaders(const catalog::Object& model) {
    if (model.kind != catalog::kind::cube && kind_of(model).origin != nullptr) {
        add(model);
    }
}

// A link or a satellite offers the business keys of its hubs.
// NOLINTNEXTLINE(misc-no-recursion): no model is built on itself
void VaultReaders::add(const catalog::Object& table) {
    for (const ObjectId id : catalog::dependents_of(table.id)) {
        const catalog::Object dependent = catalog::get_object(id);
        if (!dependent.is_model() || dependent.is_transform() || dependent.kind == catalog::kind::cube) {
            continue;
        }
        if (kind_of(dependent).origin != nullptr) {
            add(dependent);
            continue;
        }
        sources_[id].push_back(table.name);
        for (const pg::Column& column : before_.contains(table.name) ? Vector<pg::Column>() : offered_columns(table)) {
            before_[table.name][column.name] = column.type;
        }
    }
}

void VaultReaders::resolve_again(FunctionRef<void(ObjectId)> lock) const {
    ColumnTypes changed;
    for (const auto& [name, types] : before_) {
        for (const pg::Column& column : offered_columns(catalog::find_object(name).value())) {
            if (const auto old = types.find(column.name);
                old != types.end() && is_resolved_again(old->second, column.type)) {
                changed[name][column.name] = old->second;
            }
        }
    }
    for (const auto& [reader, names] : sources_) {
        if (std::any_of(names.begin(), names.end(), [&](const String& name) { return changed.contains(name); })) {
            lock(reader);
            retype_expressions(reader, changed);
        }
    }
}

} // namespace cdc::model
