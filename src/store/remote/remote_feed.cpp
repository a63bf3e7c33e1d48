#include "store/remote/remote_feed.hpp"

#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "generated/generate.hpp"
#include "store/schema/source.hpp"
#include "store/schema/task.hpp"

extern "C" {
#include "commands/defrem.h"
#include "foreign/foreign.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

String option_of(const List* options, StringView name, const String& fallback) {
    for (int i = 0; i < list_length(options); ++i) {
        if (auto* option = static_cast<DefElem*>(list_nth(options, i)); name == option->defname) {
            return defGetString(option);
        }
    }
    return fallback;
}

Sql server_of(Oid source) {
    const ForeignServer* server = GetForeignServer(GetForeignTable(source)->serverid);
    const char* handler = get_func_name(GetForeignDataWrapper(server->fdwid)->fdwhandler);
    if (handler == nullptr || StringView(handler) != "postgres_fdw_handler") {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} is not a postgres_fdw table", pg::display_name(source)),
                 {.hint = "Use capture => 'compare', with key_columns."});
    }
    return Identifier{server->servername};
}

Sql create_statement(Oid source, const QualifiedName& name, const Sql& columns, const QualifiedName& remote_view) {
    return sql(R"(
        CREATE FOREIGN TABLE {name} ({columns}) SERVER {server}
        OPTIONS (schema_name {schema}, table_name {view}, fetch_size '2000', updatable 'true'))",
               {{"name", name},
                {"columns", columns},
                {"server", server_of(source)},
                {"schema", Literal{remote_view.schema}},
                {"view", Literal{remote_view.name}}});
}

// Gives the source's owner access to a foreign table while `use` runs.
void with_foreign_table(Oid source, FunctionRef<Sql(const QualifiedName&)> statement, FunctionRef<void(Oid)> use) {
    const QualifiedName name{catalog::schema, text("remote_{}", MyProcPid)};
    generated::run_as_extension(statement(name));
    generated::set_owner(pg::find_relation(name), pg::owner_of(source));
    use(pg::find_relation(name));
    generated::run_as_extension(Sql("DROP FOREIGN TABLE ") + name);
}

Sql create_directory(Oid source, const QualifiedName& name) {
    return create_statement(
        source, name,
        R"(source_schema text, source_table text, capture_instance text, feed_view text, key_columns text[],
        min_lsn bigint, horizon bigint, consumer text, acknowledged_lsn bigint,
        rows_schema text, rows_view text, applied_lsn bigint, is_rewritten boolean, applied_time timestamptz)",
        {catalog::schema, "remote_feeds"});
}

RemoteFeed look_up(Oid source, Oid directory) {
    const List* options = GetForeignTable(source)->options;
    const QualifiedName local = pg::name_of(source);
    const QualifiedName remote{option_of(options, "schema_name", local.schema),
                               option_of(options, "table_name", local.name)};
    const pg::RunAs owner(pg::owner_of(directory));
    const Vector<pg::Row> rows = pg::query(sql(
        R"(
        SELECT capture_instance, feed_view, key_columns, min_lsn, horizon, rows_schema, rows_view, applied_lsn,
               is_rewritten, applied_time
        FROM {directory} WHERE source_schema = {schema} AND source_table = {table})",
        {{"directory", pg::name_of(directory)}, {"schema", Literal{remote.schema}}, {"table", Literal{remote.name}}}));
    if (rows.empty()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("the other database does not capture {}, or does not let this user read its changes",
                      remote.display()),
                 {.hint = "Call cdc_enable_table there, with role_name for the mapped user. If the table is enabled, "
                          "set role_name with cdc_alter."});
    }
    const pg::Row& row = rows.front();
    return {row.get<String>(0),
            row.get<String>(1),
            row.get<Strings>(2),
            row.get<int64>(3),
            row.get<int64>(4),
            row.is_null(6) ? std::nullopt : std::optional(QualifiedName{row.get<String>(5), row.get<String>(6)}),
            row.optional<int64>(7),
            row.get<bool>(8),
            row.optional<int64>(9).value_or(DT_NOBEGIN)};
}

// The source may have been made anew on another server, or have been given other remote names for its columns.
bool tables_fit_source(const Instance& instance) {
    const auto is_on_server = [&](const char* which) {
        const Oid table = catalog::find_relation(instance.id, which);
        return table != InvalidOid && GetForeignTable(table)->serverid == GetForeignTable(instance.source)->serverid;
    };
    const Oid feed = catalog::find_relation(instance.id, role::remote_feed);
    const auto is_named_alike = [&](const String& column) {
        return remote_column_name(feed, column) == remote_column_name(instance.source, column);
    };
    const Strings columns = instance.live_names();
    return std::all_of(remote_roles.begin(), remote_roles.end(), is_on_server) &&
           std::all_of(columns.begin(), columns.end(), is_named_alike);
}

} // namespace

void require_key_of_feed(const Instance& instance, const RemoteFeed& feed) {
    const Strings key = instance.key_names();
    const auto is_in_feed = [&](const String& name) {
        return contains(feed.key, remote_column_name(instance.source, name));
    };
    if (feed.key.size() > key.size() && std::all_of(key.begin(), key.end(), is_in_feed)) {
        pg::fail(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            text("the key of {} is now ({}) in the other database", pg::display_name(instance.source), join(feed.key)),
            {.hint = "Call cdc_disable_table, and enable the table again with those key_columns. Its history "
                     "goes on."});
    }
}

String remote_column_name(Oid table, const String& name) {
    const AttrNumber column = get_attnum(table, name.c_str());
    return column == InvalidAttrNumber ? name : option_of(GetForeignColumnOptions(table, column), "column_name", name);
}

Sql remote_declarations(const Instance& instance) {
    return join_each(instance.columns, [&](const catalog::StoredColumn& column) {
        const String name = remote_column_name(instance.source, column.name);
        return Sql(Identifier{column.name}) + " " + column.type.name() +
               (name == column.name ? Sql() : sql(" OPTIONS (column_name {name})", {{"name", Literal{name}}}));
    });
}

Strings remote_key(Oid source) {
    Strings key;
    with_foreign_table(
        source, [&](const QualifiedName& name) { return create_directory(source, name); },
        [&](Oid directory) { key = look_up(source, directory).key; });
    const Strings remote_names = key;
    for (const pg::Column& column : pg::columns_of(source)) {
        if (const auto found =
                std::find(remote_names.begin(), remote_names.end(), remote_column_name(source, column.name));
            found != remote_names.end()) {
            key[found - remote_names.begin()] = column.name;
        }
    }
    return key;
}

void create_remote_tables(const Instance& instance, FunctionRef<QualifiedName(const char* part)> name_for) {
    const auto create = [&](const char* which, const QualifiedName& name, const Sql& statement) {
        return generated::create_relation(instance.id, which, instance.owner(), name, statement,
                                          text("For pulling the changes of {}", pg::display_name(instance.source)));
    };
    const QualifiedName directory = name_for("remote");
    const RemoteFeed remote = look_up(
        instance.source, create(role::remote_directory, directory, create_directory(instance.source, directory)));
    const auto create_over = [&](const char* which, const char* part, const String& view, const Sql& columns) {
        const QualifiedName name = name_for(part);
        create(which, name, create_statement(instance.source, name, columns, {catalog::schema, view}));
    };
    create_over(role::remote_commits, "remote_commits", "lsn_time_mapping",
                "start_lsn bigint, tran_end_time timestamptz, tran_user text, tran_actor text");
    create_over(role::remote_feed, "remote_feed", remote.view,
                Sql(R"("__$start_lsn" bigint, "__$seqval" bigint, "__$operation" int, )") +
                    remote_declarations(instance));
    create_over(role::remote_actors, "remote_actors", "actor_changes",
                "capture_instance text, lsn bigint, actor_from int[], actors text[]");
    create_over(role::remote_status, "remote_status", "status",
                "name text, state text, pending_changes bigint, lag interval, detail text");
}

QualifiedName remote_table(const Instance& instance, const char* which) {
    return pg::name_of(catalog::find_relation(instance.id, which));
}

// The foreign tables are mended here rather than when the source is altered, which must work while the other database
// is out of reach.
RemoteFeed find_feed(const Instance& instance) {
    if (!tables_fit_source(instance)) {
        for (const catalog::RelationUse& use : catalog::relations_of(instance.id)) {
            if (contains(remote_roles, use.role)) {
                generated::drop_relations({use}, false);
            }
        }
        const catalog::Object table = catalog::get_object(instance.id);
        create_remote_tables(instance, [&](const char* part) {
            return internal_name(catalog::get_object(table.task), table.options.text("view_name"), part);
        });
    }
    return look_up(instance.source, catalog::find_relation(instance.id, role::remote_directory));
}

// The consumer's name stays the same through a restore, and differs between two databases that pull one table.
void acknowledge(const Instance& instance, const RemoteFeed& feed, Lsn first_lsn, Lsn position) {
    const pg::RunAs owner(instance.owner());
    const String consumer = text("remote {} {}", catalog::get_object(instance.id).name, first_lsn);
    pg::execute(sql("INSERT INTO {directory} (capture_instance, consumer, acknowledged_lsn) VALUES ($1, $2, $3)",
                    {{"directory", remote_table(instance, role::remote_directory)}}),
                {feed.instance, consumer, position});
}

void with_remote_view(const Instance& instance, const QualifiedName& view, const Sql& columns,
                      FunctionRef<void(Oid)> use) {
    const auto over_view = [&](const QualifiedName& name) {
        return create_statement(instance.source, name, columns, view);
    };
    with_foreign_table(instance.source, over_view, use);
}

} // namespace cdc::store
