#include "store/schema/tables.hpp"

#include "store/schema/current_rows.hpp"
#include "generated/generate.hpp"
#include "store/schema/shared_values.hpp"
#include "pg/storage.hpp"
#include "core/names.hpp"

namespace cdc::store {
namespace {

Sql declaration(Header header) {
    return pg::Column{.name = column_name(header),
                      .type = {column_type(header), -1, get_typcollation(column_type(header))}}
        .declaration();
}

Sql foreign_declarations(const catalog::Instance& instance, const Headers& headers) {
    Vector<Sql> columns{declaration(Header::operation)};
    for (const catalog::StoredColumn& column : instance.columns) {
        columns.push_back(column.column().declaration());
    }
    for (const Header header : headers) {
        if (header != Header::operation) {
            columns.push_back(declaration(header));
        }
    }
    return join(columns);
}

// Columns of fixed size come first, from the widest alignment down, which needs no padding and puts them where a scan
// finds them at once. The other headers come last, since few scans read them.
Sql stored_declarations(const catalog::Instance& instance, const Headers& headers) {
    constexpr int varies = 0;
    Vector<std::pair<int, Sql>> columns;
    const auto add = [&](Oid type, const Sql& column, bool not_null) {
        int16 length = 0;
        bool by_value = false;
        char alignment = 0;
        get_typlenbyvalalign(type, &length, &by_value, &alignment);
        columns.emplace_back(length < 0 ? varies : static_cast<int>(att_align_nominal(1, alignment)),
                             not_null ? column + " NOT NULL" : column);
    };
    for (const catalog::StoredColumn& column : instance.columns) {
        add(column.type.type, column.column().declaration(), column.key_position > 0 && !column.null_is_value);
    }
    for (const Header header : headers) {
        if (!is_derived(header)) {
            add(column_type(header), declaration(header), header == Header::to);
        }
    }
    add(BYTEAOID, "hdr__offsets bytea", false);
    Vector<Sql> ordered;
    for (const int alignment : {8, 4, 2, 1, varies}) {
        for (const auto& [own, column] : columns) {
            if (own == alignment) {
                ordered.push_back(column);
            }
        }
    }
    return join(ordered);
}

bool has_null_keys(const catalog::Instance& instance) {
    return std::ranges::any_of(instance.columns, &catalog::StoredColumn::null_is_value);
}

// A transform's key may come to have NULLs.
void create_key_index(const catalog::Instance& instance, Oid table, const Sql& end) {
    generated::run_as_extension(sql("CREATE UNIQUE INDEX ON {table} ({key} {end}) {nulls}",
                                    {{"table", pg::name_of(table)},
                                     {"key", column_list(instance.key_names())},
                                     {"end", end},
                                     {"nulls", instance.is_derived() ? Sql("NULLS NOT DISTINCT") : Sql()}}));
}

String terms_index_name(Oid table) {
    return generated_name("", pg::name_of(table).name, "_null_key_idx");
}

enum class IndexKind { unique, on_terms };

void drop_indexes(Oid table, IndexKind kind) {
    for (const pg::Row& row :
         catalog::query(R"(
            SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE indrelid = $1 AND CASE WHEN $2 THEN indisunique ELSE relname = $3::name END)",
                        {pg::Reference{table}, kind == IndexKind::unique, terms_index_name(table)})) {
        generated::run_as_owner(table, Sql("DROP INDEX ") + pg::name_of(row.get<Oid>(0)));
    }
}

} // namespace

void create_tables(const catalog::Object& object, catalog::Instance& instance, Oid owner,
                   FunctionRef<QualifiedName(const char* part)> name_for) {
    const auto create = [&](const char* part, const char* role, const char* pattern, const Sql& columns,
                            const Sql& options, const char* comment) {
        const QualifiedName name = name_for(part);
        return generated::create_relation(instance.id, role, owner, name,
                                          sql(pattern, {{"name", name}, {"columns", columns}, {"options", options}}),
                                          text(comment, object.name));
    };
    const auto table = [&](const char* part, const char* role, const Sql& columns, const Sql& options,
                           const char* comment) {
        const Oid made = create(part, role, "CREATE TABLE {name} ({columns}) {options}", columns, options, comment);
        // Without a replica identity, a publication of all tables would forbid updates and deletes.
        generated::run_as_owner(made, sql("ALTER TABLE {table} REPLICA IDENTITY FULL", {{"table", pg::name_of(made)}}));
        return made;
    };
    const auto foreign_table = [&](const char* role, const Headers& headers, const char* comment) {
        return create(role, role, "CREATE FOREIGN TABLE {name} ({columns}) SERVER pg_cdc",
                      foreign_declarations(instance, headers), {}, comment);
    };

    // Nothing plans a query on the change table, and a vacuum that truncated it would lock out writers.
    Sql change_options = "WITH (vacuum_truncate = off, autovacuum_analyze_threshold = 2000000000)";
    if (object.options.has("tablespace")) {
        change_options += Sql(" TABLESPACE ") + Identifier{object.options.text("tablespace")};
    }
    instance.change_table = table("changes", catalog::role::changes, capture::change_declarations(instance),
                                  change_options, "The captured changes of {}, as the trigger wrote them");
    // Room on each page lets an update skip the index.
    instance.current_table = table("current", catalog::role::table, stored_declarations(instance, current_headers()),
                                   "WITH (fillfactor = 85)", "The open version of each key of {}");
    if (object.options.flag("history")) {
        instance.prior_table = table("prior", catalog::role::prior, stored_declarations(instance, prior_headers()), {},
                                     "The closed versions of {}");
        index_prior_table(instance);
    }
    instance.pending_table = foreign_table(catalog::role::pending, pending_headers(), "The unapplied versions of {}");
    instance.log_table =
        foreign_table(catalog::role::log, log_headers(), "The retained changes of {}, in their true order");
}

void index_current_table(const catalog::Instance& instance) {
    if (key_index_of(instance) == InvalidOid) {
        create_key_index(instance, instance.current_table, {});
    }
}

void index_prior_table(const catalog::Instance& instance) {
    create_key_index(instance, instance.prior_table, ", hdr__to_timestamp");
}

void index_null_keys(const catalog::Instance& instance) {
    if (!has_null_keys(instance)) {
        return;
    }
    const auto term = [](const pg::Column& part) { return pg::key_term(part, Identifier{part.name}); };
    for (const Oid table : {instance.current_table, instance.prior_table}) {
        drop_indexes(table, IndexKind::on_terms);
        generated::run_as_extension(sql("CREATE INDEX {name} ON {table} ({terms} {end})",
                                        {{"name", Identifier{terms_index_name(table)}},
                                         {"table", pg::name_of(table)},
                                         {"terms", join_each(instance.key(), term)},
                                         {"end", table == instance.prior_table ? Sql(", hdr__to_timestamp") : Sql()}}));
    }
}

void drop_key_indexes(const catalog::Instance& instance) {
    for (const Oid table : {instance.current_table, instance.prior_table}) {
        drop_indexes(table, IndexKind::unique);
        drop_indexes(table, IndexKind::on_terms);
    }
}

void check_tables(const catalog::Instance& instance) {
    const capture::ChangeLayout changes(instance, pg::OpenRelation(instance.change_table, AccessShareLock));
    for (const auto& [table, headers] : {std::pair{instance.current_table, current_headers()},
                                         {instance.prior_table, prior_headers()},
                                         {instance.pending_table, pending_headers()},
                                         {instance.log_table, log_headers()}}) {
        if (get_rel_relkind(table) == RELKIND_RELATION) {
            pg::require_local_heap(table);
        }
        if (table != InvalidOid) {
            const VersionLayout versions(instance, pg::OpenRelation(table, AccessShareLock), headers);
        }
    }
    for (const SharedColumn& column : shared_columns(instance)) {
        pg::require_local_heap(column.table);
        const Runs runs(instance, column, SnapshotSelf);
    }
}

} // namespace cdc::store
