#include "model/vault/generate.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "core/names.hpp"
#include "model/declare/declare.hpp"
#include "pg/error.hpp"

extern "C" {
#include "utils/ruleutils.h"
}

namespace cdc::model {
namespace {

struct ForeignKey {
    Oid target;
    Strings columns; // in the order of the target's primary key
};

struct SourceTable {
    Oid relation;
    String name;
    Strings key;
    Vector<ForeignKey> foreign_keys;

    // The table's key consists of references to other tables, so the table is a link and no hub.
    bool is_association() const {
        Strings covered;
        int count = 0;
        for (const ForeignKey& foreign : foreign_keys) {
            if (includes(key, foreign.columns)) {
                covered.insert(covered.end(), foreign.columns.begin(), foreign.columns.end());
                ++count;
            }
        }
        return count > 1 && includes(covered, key);
    }
};

Strings quoted_all(Strings names) {
    std::transform(names.begin(), names.end(), names.begin(),
                   [](const String& name) { return quote_identifier(name.c_str()); });
    return names;
}

// Only the foreign keys to a primary key in the same schema. A partitioned table may have them on its partitions.
Vector<ForeignKey> foreign_keys_of(Oid relation) {
    Vector<ForeignKey> found;
    for (const pg::Row& row : catalog::query(R"(
            SELECT DISTINCT f.confrelid,
                   ARRAY(SELECT a.attname::text FROM unnest(p.conkey) WITH ORDINALITY k (attnum, n), pg_attribute a
                         WHERE a.attrelid = f.conrelid AND a.attnum = f.conkey[array_position(f.confkey, k.attnum)]
                         ORDER BY k.n) COLLATE "C"
            FROM pg_constraint f JOIN pg_constraint p ON p.conrelid = f.confrelid AND p.contype = 'p'
                 JOIN pg_class target ON target.oid = f.confrelid
            WHERE f.contype = 'f' AND f.confkey @> p.conkey AND f.confkey <@ p.conkey AND NOT target.relispartition
              AND (f.conrelid = $1 OR f.conrelid IN (SELECT relid FROM pg_partition_tree($1::regclass)))
              AND target.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = $1)
            ORDER BY 2, 1)",
                                             {pg::Reference{relation}})) {
        found.push_back({row.get<Oid>(0), row.get<Strings>(1)});
    }
    return found;
}

Vector<SourceTable> tables_in(const String& schema) {
    Vector<SourceTable> tables;
    for (const pg::Row& row : catalog::query(R"(
            SELECT c.oid, c.relname::text,
                   ARRAY(SELECT a.attname::text FROM pg_constraint p, unnest(p.conkey) WITH ORDINALITY k (attnum, n), pg_attribute a
                         WHERE p.conrelid = c.oid AND p.contype = 'p' AND a.attrelid = c.oid AND a.attnum = k.attnum ORDER BY k.n)
            FROM pg_class c WHERE c.relnamespace = $1 AND c.relkind IN ('r', 'p') AND NOT c.relispartition ORDER BY c.relname)",
                                             {pg::Reference{get_namespace_oid(schema.c_str(), false)}})) {
        const Vector<catalog::RelationUse> uses = catalog::uses_of(row.get<Oid>(0));
        SourceTable table{row.get<Oid>(0), row.get<String>(1), row.get<Strings>(2), foreign_keys_of(row.get<Oid>(0))};
        if (std::any_of(uses.begin(), uses.end(), [](const catalog::RelationUse& use) { return use.is_generated(); })) {
            continue;
        }
        if (table.key.empty()) {
            pg::report(NOTICE, ERRCODE_SUCCESSFUL_COMPLETION,
                       text("{} is left out: it has no primary key", pg::display_name(table.relation)));
        } else {
            tables.push_back(std::move(table));
        }
    }
    return tables;
}

// The columns that a satellite can have.
Strings usable_columns(const SourceTable& table) {
    const std::optional<catalog::Instance> instance =
        catalog::find_instance(catalog::find_user(table.relation, catalog::role::source));
    Strings names;
    for (const pg::Column& column : pg::columns_of(table.relation)) {
        const catalog::StoredColumn* stored = instance ? instance->find_column(column.name) : nullptr;
        if (!contains(table.key, column.name) && (!instance || (stored != nullptr && !stored->ignored))) {
            names.push_back(column.name);
        }
    }
    return names;
}

class VaultWriter {
public:
    VaultWriter(Vector<SourceTable> tables, String schema) : tables_(std::move(tables)), schema_(std::move(schema)) {}

    Vector<Request> requests() {
        for (const SourceTable& table : tables_) {
            if (is_hub(table)) {
                add_hub(table);
            }
        }
        for (const SourceTable& table : tables_) {
            add_links(table);
        }
        for (const SourceTable& table : tables_) {
            add_satellite(table);
        }
        return requests_;
    }

private:
    const SourceTable* find(Oid relation) const {
        const auto found = std::find_if(tables_.begin(), tables_.end(),
                                        [&](const SourceTable& table) { return table.relation == relation; });
        return found == tables_.end() ? nullptr : &*found;
    }

    // An association that others refer to needs a hub too.
    bool is_hub(const SourceTable& table) const {
        const auto refers_to_it = [&](const SourceTable& other) {
            return std::any_of(other.foreign_keys.begin(), other.foreign_keys.end(),
                               [&](const ForeignKey& key) { return key.target == table.relation; });
        };
        return !table.is_association() || std::any_of(tables_.begin(), tables_.end(), refers_to_it);
    }

    String name_for(const char* prefix, const String& stem) const {
        return object_name({schema_, generated_name(prefix, stem, "")});
    }

    // Two tables and roles can spell one name.
    catalog::Options& add(const char* kind, const char* prefix, const String& stem, const SourceTable& table) {
        String name = name_for(prefix, stem);
        const auto has_name = [&](const Request& other) { return other.name == name; };
        for (int n = 2; std::any_of(requests_.begin(), requests_.end(), has_name); ++n) {
            name = name_for(prefix, text("{}_{}", stem, n));
        }
        requests_.push_back({kind, name, table.relation});
        return requests_.back().arguments;
    }

    void add_hub(const SourceTable& table) {
        catalog::Options& arguments = add("hub", "hub_", table.name, table);
        arguments.set("business_key", quoted_all(table.key));
        catalog::Options names;
        for (const String& name :
             {key_column_for(table.name), String("load_date"), String("record_source"), String("is_deleted")}) {
            if (contains(table.key, name)) {
                names.set(name, quote_identifier(generated_name("hub_", name, "").c_str()));
            }
        }
        if (!names.all().empty()) {
            arguments.set("column_names", names.to_jsonb());
        }
    }

    String reference(const String& target, const Strings& columns, const String& role) const {
        return text("{}({}){}", name_for("hub_", target), join(quoted_all(columns)),
                    role == target ? String() : text(" AS {}", quote_identifier(role.c_str())));
    }

    // A foreign key's role is the table that it refers to or, where that would be ambiguous, its column without _id.
    String role_for(const SourceTable& table, const ForeignKey& key) const {
        const auto count = std::count_if(table.foreign_keys.begin(), table.foreign_keys.end(),
                                         [&](const ForeignKey& other) { return other.target == key.target; });
        if (count == 1 && key.target != table.relation) {
            return find(key.target)->name;
        }
        const String column = join(key.columns, "_");
        const String role =
            column.view().ends_with("_id") ? String(column.view().substr(0, column.size() - 3)) : column;
        return role == table.name ? String("other_") + role : role;
    }

    void add_links(const SourceTable& table) {
        Strings associated;
        for (const ForeignKey& key : table.foreign_keys) {
            if (find(key.target) == nullptr) {
                continue;
            }
            const String role = role_for(table, key);
            const String other = reference(find(key.target)->name, key.columns, role);
            if (!is_hub(table) && includes(table.key, key.columns)) {
                associated.push_back(other);
            } else if (is_hub(table)) {
                catalog::Options& arguments = add("link", "link_", table.name + "_" + role, table);
                arguments.set("hubs", Strings{reference(table.name, table.key, table.name), other});
                arguments.set("driving_key", quote_identifier(table.name.c_str()));
            }
        }
        if (!associated.empty()) {
            add("link", "link_", table.name, table).set("hubs", associated);
            associations_.emplace(table.relation, requests_.back().name);
        }
    }

    void add_satellite(const SourceTable& table) {
        const Strings columns = usable_columns(table);
        if (columns.empty() || (!is_hub(table) && !associations_.contains(table.relation))) {
            return;
        }
        const Strings reserved{key_column_for(table.name),
                               "load_date",
                               "record_source",
                               "hashdiff",
                               "is_deleted",
                               "valid_from",
                               "valid_to"};
        Strings attributes;
        for (const String& column : columns) {
            const String name = quote_identifier(column.c_str());
            attributes.push_back(
                contains(reserved, column)
                    ? text("{} AS {}", name, quote_identifier(generated_name("source_", column, "").c_str()))
                    : name);
        }
        catalog::Options& arguments = add("satellite", "sat_", table.name, table);
        arguments.set("parent", is_hub(table) ? name_for("hub_", table.name) : associations_[table.relation]);
        if (attributes != quoted_all(columns)) {
            arguments.set("attributes", attributes);
        }
    }

    Vector<SourceTable> tables_;
    String schema_;
    Map<Oid, String> associations_;
    Vector<Request> requests_;
};

} // namespace

Vector<Request> vault_for_schema(const String& source_schema, const String& target_schema) {
    return VaultWriter(tables_in(source_schema), target_schema).requests();
}

Request with_defaults(Request request) {
    request.arguments.set("key_style", "hash");
    request.arguments.set("hash_profile", "native");
    request.arguments.set("historized", true);
    return request;
}

String call_for(const Request& request) {
    const auto literal = [](const String& value) { return Sql(Literal{value}).text(); };
    Strings arguments{literal(request.name), literal(pg::display_name(request.source))};
    for (const auto& [name, value] : request.arguments.all()) {
        const bool is_list = name == "business_key" || name == "hubs" || name == "attributes";
        Strings items = is_list ? request.arguments.list(name) : Strings{value};
        std::transform(items.begin(), items.end(), items.begin(), literal);
        arguments.push_back(text(is_list ? "{} => ARRAY[{}]" : "{} => {}", name, join(items)));
    }
    return text("SELECT cdc_create_{}({});", request.kind, join(arguments));
}

} // namespace cdc::model
