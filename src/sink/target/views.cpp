#include "sink/target/views.hpp"

namespace cdc::sink {
namespace {

// A transform without a key has a column that stands for one.
constexpr const char* key_stand_in = "hdr__key";

struct View {
    QualifiedName name;
    bool is_history;
    Vector<Strings> grants = {}; // the privileges and their grantees, if it has been dropped

    bool is_in(const Layout& layout) const {
        return layout.exists() && (is_history ? layout.has_history : layout.is_store);
    }

    Vector<Place> places(const Layout& layout) const {
        Vector<Place> shown;
        for (const Place place : is_history ? layout.places() : layout.live_places()) {
            if (layout.column(place).name != key_stand_in) {
                shown.push_back(place);
            }
        }
        return shown;
    }
};

bool only_grows(const View& view, const Layout& before, const Layout& after) {
    const Vector<Place> old_places = view.places(before);
    const Vector<Place> new_places = view.places(after);
    return old_places.size() <= new_places.size() &&
           std::equal(old_places.begin(), old_places.end(), new_places.begin(),
                      [&](Place a, Place b) { return a == b && before.column(a).type == after.column(b).type; });
}

Sql value_columns(const View& view, const Layout& layout) {
    Sql list;
    for (const String& name : layout.names(view.places(layout))) {
        list += Sql(", ") + Identifier{name};
    }
    return list;
}

// Without a subquery, so that Citus can still run the whole view on the shards.
Sql changed_columns(const View& view, const Layout& layout) {
    const auto name_if_changed = [&](Place place) {
        return sql("CASE substring(hdr__mask FROM {place} FOR 1) WHEN B'1' THEN {name} END",
                   {{"place", place}, {"name", Literal{layout.column(place).name}}});
    };
    return sql("CASE WHEN hdr__mask IS NOT NULL THEN array_remove(ARRAY[{names}]::text[], NULL) END",
               {{"names", join_each(view.places(layout), name_if_changed)}});
}

Sql query_of(const View& view, const TargetNames& names, const Layout& layout) {
    if (!view.is_history) {
        return sql(R"(
            SELECT hdr__origin, hdr__key_hash, hdr__operation, hdr__from_timestamp, hdr__inserted_timestamp,
                   hdr__from_timestamp AS hdr__modified_timestamp, hdr__lsn, hdr__user, hdr__actor {columns}
            FROM {table} WHERE hdr__operation NOT IN ('D', 'd'))",
                   {{"columns", value_columns(view, layout)}, {"table", names.rows}});
    }
    const auto branch = [&](const QualifiedName& table, const Sql& end, const Sql& store, const Sql& replaced) {
        return sql(
            R"(
            SELECT hdr__origin, hdr__key_hash, hdr__operation, hdr__from_timestamp, {end} AS hdr__to_timestamp,
                   text '{store}' AS hdr__store, hdr__operation IN ('D', 'd') AS hdr__deleted,
                   hdr__was_current_from_timestamp, {replaced} AS hdr__was_current_to_timestamp,
                   {changed} AS hdr__changed_columns, hdr__lsn, hdr__user, hdr__actor {period} {columns}
            FROM {table} {condition})",
            {{"end", end},
             {"period", layout.is_transform ? ", hdr__from_timestamp AS valid_from, " + end + " AS valid_to" : Sql()},
             {"condition", layout.is_transform ? Sql("WHERE hdr__operation NOT IN ('D', 'd')") : Sql()},
             {"store", store},
             {"replaced", replaced},
             {"changed", changed_columns(view, layout)},
             {"columns", value_columns(view, layout)},
             {"table", table}});
    };
    return branch(names.rows, "timestamptz 'infinity'", "CURRENT", "NULL::timestamptz") + " UNION ALL " +
           branch(names.prior, "hdr__to_timestamp", "PRIORS", "hdr__was_current_to_timestamp");
}

void drop(Connection& connection, View& view) {
    view.grants = connection.query(sql(R"(
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
               || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
        FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass({view}) AND grantee <> relowner)",
                                       {{"view", Literal{Sql(view.name).text()}}}));
    connection.execute(Sql("DROP VIEW IF EXISTS ") + view.name);
}

} // namespace

String passing_name(Place place) {
    return text("hdr__place_{}", place);
}

void rename_columns(Connection& connection, const Sql& kind, const QualifiedName& relation, const Vector<Place>& places,
                    const Layout& before, const Layout& after) {
    const auto rename = [&](const String& from, const String& to) {
        connection.execute(
            sql("ALTER {kind} {relation} RENAME COLUMN {from} TO {to}",
                {{"kind", kind}, {"relation", relation}, {"from", Identifier{from}}, {"to", Identifier{to}}}));
    };
    Vector<Place> renamed;
    for (const Place place : places) {
        if (after.column(place).name != before.column(place).name) {
            rename(before.column(place).name, passing_name(place));
            renamed.push_back(place);
        }
    }
    for (const Place place : renamed) {
        if (!after.column(place).name.empty()) {
            rename(passing_name(place), after.column(place).name);
        }
    }
}

void alter_with_views(Connection& connection, const TargetNames& names, const Layout& before, const Layout& after,
                      FunctionRef<void()> alter_tables) {
    std::array views{View{names.current_view, false}, View{names.history_view, true}};
    const auto stays = [&](const View& view) { return view.is_in(before) && only_grows(view, before, after); };
    for (View& view : views) {
        if (stays(view)) {
            rename_columns(connection, "VIEW", view.name, view.places(before), before, after);
        } else if (view.is_in(before)) {
            drop(connection, view);
        }
    }
    alter_tables();
    for (const View& view : views) {
        if (view.is_in(after)) {
            connection.execute(
                sql("CREATE {replace} VIEW {view} AS {query}", {{"replace", stays(view) ? Sql("OR REPLACE") : Sql()},
                                                                {"view", view.name},
                                                                {"query", query_of(view, names, after)}}));
        }
        for (const Strings& grant : view.grants) {
            connection.execute("GRANT " + Sql::trusted(grant[0]) + " ON " + view.name + " TO " +
                               Sql::trusted(grant[1]));
        }
    }
}

} // namespace cdc::sink
