#include "model/vault/vault_key.hpp"

#include "catalog/relations.hpp"

namespace cdc::model {
namespace {

// An input that has lost its table or its column puts the hub or link itself in error, so it is passed over here.
std::optional<pg::ColumnType> type_in_input(const Input& input, std::size_t column) {
    const std::optional<catalog::Object> source = catalog::find_object(input.source());
    const Oid rows = source ? catalog::find_relation(source->id, catalog::role::table) : InvalidOid;
    const Vector<pg::Column> columns = rows == InvalidOid ? Vector<pg::Column>() : pg::columns_of(rows);
    const pg::Column* found = pg::find_column(columns, input.key.at(column));
    return found == nullptr ? std::nullopt : std::optional(found->type.base());
}

// A column's type says how it is compared, unless it is the text in which inputs of several types meet.
KeyColumn stored_key_column(const VaultTable& table, std::size_t column) {
    const Definition& definition = table.definition;
    const String& name = definition.key_names[column];
    const Vector<pg::Column> columns = pg::columns_of(table_of(table.object));
    const pg::Column* found = pg::find_column(columns, name);
    const pg::ColumnType stored = found != nullptr ? found->type : plain_type(TEXTOID);
    const bool may_be_mixed = stored.collation != InvalidOid && stored == plain_type(stored.type) &&
                              (definition.inputs.size() > 1 || definition.state.kept_until);
    Vector<pg::ColumnType> types;
    for (const Input& input : definition.inputs) {
        if (!may_be_mixed || (!types.empty() && is_exact_text(types.front()))) {
            break;
        }
        if (const std::optional<pg::ColumnType> type = type_in_input(input, column)) {
            types.push_back(*type);
        }
    }
    if (types.empty() || is_exact_text(types.front()) || types_of_kept_keys(table.object, definition).contains(name)) {
        types.push_back(stored);
    }
    KeyColumn key = key_column(name, types, sameness_in(table));
    key.stored_type = stored;
    return key;
}

Vector<Sql> chosen_parts(const Vector<Sql>& parts, const Columns& columns) {
    Vector<Sql> chosen;
    for (const std::size_t column : columns) {
        chosen.push_back(parts.at(column));
    }
    return chosen;
}

} // namespace

Sql as_hashed_text(const Sql& value) {
    return cast_to(value, {TEXTOID}) + R"( COLLATE "C")";
}

Sameness sameness_in(const VaultTable& table) {
    if (table.is_hub() && table.has_sequence()) {
        return Sameness::equal;
    }
    return table.profile() == HashProfile::native ? Sameness::same_text : Sameness::folded_text;
}

WantedTypes types_of_kept_keys(const catalog::Object& model, const Definition& definition) {
    WantedTypes types;
    if (definition.state.kept_until) {
        for (const pg::Column& column : pg::columns_of(table_of(model))) {
            if (contains(std::to_array<Oid>({INT4OID, INT8OID, TEXTOID}), column.type.type)) {
                types.emplace(column.name, column.type);
            }
        }
    }
    return types;
}

void for_each_hub(const VaultTable& link,
                  FunctionRef<void(const Reference&, const VaultTable& hub, std::size_t first)> visit) {
    const std::size_t size = link.definition.key_names.size() - link.extra_key().size();
    std::size_t first = 0;
    for (std::size_t i = 0; i < link.definition.references.size(); ++i) {
        const VaultTable hub = link.referenced(i);
        const std::size_t end = first + hub.definition.key_names.size();
        if (end > size || (i + 1 == link.definition.references.size() && end < size)) {
            fail_for_new_key(link.object, hub.object.name);
        }
        visit(link.definition.references[i], hub, first);
        first = end;
    }
}

VaultKey::VaultKey(VaultTable keyed, const Vector<KeyColumn>* own)
    : table(std::move(keyed)), relation_(catalog::find_relation(table.object.id, catalog::role::table)) {
    for_each_hub(table, [&](const Reference& /*reference*/, const VaultTable& hub, std::size_t /*first*/) {
        Hub& added = hubs.emplace_back(Hub{pg::make<VaultKey>(hub), {}});
        for (const KeyColumn& column : added.key->columns) {
            added.columns.push_back(columns.size());
            columns.push_back(column);
        }
    });
    for (std::size_t i = columns.size(); i < table.definition.key_names.size(); ++i) {
        stored.push_back(i);
        columns.push_back(own != nullptr ? own->at(i) : stored_key_column(table, i));
    }
}

bool VaultKey::keeps_spellings() const {
    return std::any_of(stored.begin(), stored.end(), [&](std::size_t i) { return columns[i].has_many_spellings; });
}

// A dependent key may be NULL. Arrays are equal where their elements are both NULL, and can be indexed.
Sql VaultKey::term(std::size_t column, const Sql& alias) const {
    const KeyColumn& key = columns[column];
    Sql value = column_of(alias, table.definition.key_names[column]);
    if (table.is_hub() && key.is_plain_in(key.stored_type)) {
        return value;
    }
    return sql(table.is_hub() ? "({value})" : "(ARRAY[{value}])", {{"value", key.normal(value)}});
}

Sql VaultKey::look_up(const String& name, const Vector<Sql>& parts) const {
    Vector<Sql> tests;
    for (std::size_t i = 0; i < hubs.size(); ++i) {
        tests.push_back(column_of("l", table.role_column(i)) + " = coalesce(" + hub_key_of(i, parts) + ", " +
                        hubs[i].key->table.ghost_literal() + ")");
    }
    const Sql alias = table.is_hub() ? Sql("h") : Sql("l");
    for (const std::size_t i : stored) {
        tests.push_back(sql(table.is_hub() ? "{term} {equals} {part}" : "{term} = ARRAY[{part}]",
                            {{"term", term(i, alias)},
                             {"equals", pg::equality_operator(columns[i].normal_field().type.type)},
                             {"part", columns[i].normal(parts.at(i))}}));
    }
    return sql("(SELECT {column} FROM {table} {alias} WHERE {tests} LIMIT 1)", {{"column", column_of(alias, name)},
                                                                                {"table", table.table()},
                                                                                {"alias", alias},
                                                                                {"tests", join(tests, " AND ")}});
}

Sql VaultKey::spelled(std::size_t column, const Vector<Sql>& parts, const Sql& otherwise) const {
    if (!columns[column].has_many_spellings || relation_ == InvalidOid) {
        return otherwise;
    }
    const pg::ColumnType& type = columns[column].stored_type;
    return sql(type.collation == InvalidOid ? "coalesce({found}, {otherwise})"
                                            : R"(coalesce({found}, {otherwise} COLLATE "default")::{type})",
               {{"found", look_up(table.definition.key_names[column], parts)},
                {"otherwise", cast_to(otherwise, type)},
                {"type", pg::ColumnType{type.type, -1, type.collation}.declaration()}});
}

Vector<Sql> VaultKey::spelled_texts(const Vector<Sql>& parts) const {
    Vector<Sql> texts;
    for (const Hub& hub : hubs) {
        const Vector<Sql> more = hub.key->spelled_texts(chosen_parts(parts, hub.columns));
        texts.insert(texts.end(), more.begin(), more.end());
    }
    for (const std::size_t i : stored) {
        texts.push_back(as_hashed_text(spelled(i, parts, parts.at(i))));
    }
    return texts;
}

Sql VaultKey::key_of(const Vector<Sql>& parts) const {
    if (table.has_sequence()) {
        return look_up(table.key(), parts);
    }
    Sql hash = table.hash_of(spelled_texts(parts));
    if (!table.is_hub()) {
        return hash;
    }
    return sql("CASE WHEN num_nulls({parts}) = 0 THEN {hash} END", {{"parts", join(parts)}, {"hash", hash}});
}

Sql VaultKey::hub_key_of(std::size_t hub, const Vector<Sql>& parts) const {
    return hubs[hub].key->key_of(chosen_parts(parts, hubs[hub].columns));
}

void VaultKey::index() const {
    if (!keeps_spellings()) {
        return;
    }
    Strings names;
    Vector<Sql> terms;
    for (std::size_t i = 0; i < hubs.size(); ++i) {
        names.push_back(table.role_column(i));
        terms.emplace_back(Identifier{names.back()});
    }
    for (const std::size_t i : stored) {
        names.push_back(table.definition.key_names[i]);
        terms.push_back(term(i, {}));
    }
    const bool is_plain = join(terms).text() == column_list(names).text();
    ensure_index(table_of(table.object), names, is_plain ? Sql() : join(terms), [] {});
}

} // namespace cdc::model
