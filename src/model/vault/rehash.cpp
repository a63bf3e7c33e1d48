#include "model/vault/rehash.hpp"

#include "catalog/relations.hpp"
#include "core/ascii.hpp"
#include "model/engine/basis.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/base/model.hpp"
#include "model/engine/provenance.hpp"
#include "model/vault/loads.hpp"
#include "model/vault/referrers.hpp"
#include "pg/error.hpp"
#include "pg/row_store.hpp"

namespace cdc::model {
namespace {

// A query for each row's key, the key that it should have, and whether it is the first of the rows that share that key.
// A link that points at a ghost has lost the other parts of a hub's key of several columns, and keeps its hash.
Sql wanted_keys(const VaultKey& key) {
    const VaultTable& table = key.table;
    Vector<Sql> parts;
    Vector<Sql> texts;
    Vector<Sql> order{column_of("t", table.column("load_date"))};
    Sql joins;
    Sql condition = column_of("t", table.key()) + " <> " + table.ghost_literal();
    Strings labels;
    for (const Input& input : table.definition.inputs) {
        labels.push_back(input.label);
    }
    order.push_back(Sql("array_position(") + array_of(labels) + ", " + column_of("t", table.column("record_source")) +
                    ")");
    for (std::size_t i = 0; i < key.hubs.size(); ++i) {
        const VaultTable& hub = key.hubs[i].key->table;
        const Sql alias = sql("h{n}", {{"n", i}});
        parts.push_back(column_of("t", table.role_column(i)));
        joins +=
            Sql(" JOIN ") + hub.table() + " " + alias + " ON " + column_of(alias, hub.key()) + " = " + parts.back();
        for (const String& name : hub.definition.key_names) {
            texts.push_back(as_hashed_text(column_of(alias, name)));
        }
        if (hub.definition.key_names.size() > 1) {
            condition += Sql(" AND ") + parts.back() + " <> " + hub.ghost_literal();
        }
    }
    for (const std::size_t i : key.stored) {
        const Sql value = column_of("t", table.definition.key_names[i]);
        parts.push_back(key.columns[i].normal(value));
        texts.push_back(as_hashed_text(value));
        order.push_back(texts.back());
    }
    if (table.is_hub()) {
        condition += Sql(" AND num_nulls(") + join(parts) + ") = 0";
    }
    return sql(R"(
        SELECT {key} AS old, first_value({wanted}) OVER same AS new, row_number() OVER same = 1 AS is_first,
               count(*) OVER (PARTITION BY {parts}) > 1 AS is_shared
        FROM ONLY {table} t {joins} WHERE {condition} WINDOW same AS (PARTITION BY {parts} ORDER BY {order}, {key}))",
               {{"key", column_of("t", table.key())},
                {"wanted", table.has_sequence() ? column_of("t", table.key()) : table.hash_of(texts)},
                {"table", table.table()},
                {"joins", joins},
                {"condition", condition},
                {"parts", join(parts)},
                {"order", join(order)}});
}

// The keys of a hub or link that change or merge. Each statement runs as the owner of the table that it changes.
class KeyMoves {
public:
    explicit KeyMoves(const VaultKey& key)
        : table_(key.table), moves_(Vector<pg::Column>{{.name = "old", .type = table_.key_type()},
                                                       {.name = "new", .type = table_.key_type()},
                                                       {.name = "is_first", .type = {BOOLOID}}}) {
        const Oid type = table_.key_type().type;
        const Sql moved = sql("SELECT * FROM ({keys}) k WHERE new IS NOT NULL AND (old <> new OR is_shared)",
                              {{"keys", wanted_keys(key)}});
        pg::for_each_row(moved, {}, {}, [&](const pg::Row& row) {
            moves_.add({{type, row.datum(0)}, {type, row.datum(1)}, row.get<bool>(2)});
        });
        has_chains_ = run(table_of(table_.object),
                          "SELECT FROM moves a JOIN moves b ON a.new = b.old WHERE b.old <> b.new LIMIT 1") > 0;
    }

    bool empty() const { return moves_.size() == 0; }

    void move_own_rows() const {
        const Oid own = table_of(table_.object);
        const Oid validity = table_of(table_.object, validity_role);
        if (table_.has_sequence()) {
            merge_business_keys(validity);
            drop_loads_of_merged_keys();
        } else {
            merge_periods(table_, validity, joined(table_.key()), true);
            move(validity, table_.key());
            move_loads(table_, table_.key());
        }
        run(own, sql("DELETE FROM ONLY {table} t USING moves m WHERE {key} = m.old AND NOT m.is_first",
                     {{"table", table_.table()}, {"key", column_of("t", table_.key())}}));
        move(own, table_.key());
        // With a driving key, the link's own is the traced value.
        move_provenance(table_,
                        !table_.definition.settings.driving_key.empty() ? provenance_column::value : table_.key());
    }

    void move_rows_of(const Referrer& referrer) const {
        const VaultTable& table = referrer.table;
        const Oid own = table_of(table.object);
        if (table.is_satellite() && table.definition.settings.is_historized) {
            merge_periods(table, own, joined(referrer.column), false);
        } else if (table.is_satellite()) {
            merge_last_rows(table, joined(referrer.column));
        }
        move(own, referrer.column);
        move_provenance(table, referrer.column);
        if (table.is_satellite() || referrer.is_driving) {
            move_loads(table, referrer.column);
        }
        if (referrer.is_driving) {
            move(table_of(table.object, validity_role), referrer.column);
        }
    }

private:
    uint64 run(Oid table, const Sql& statement) const {
        const pg::RunAs owner(pg::owner_of(table));
        return pg::execute(statement, {}, moves_.as_table("moves"));
    }

    // Joins the rows `t` to their moves `m`. A satellite that was applied before its parent has rows under new keys
    // too.
    static Sql joined(const String& column) {
        return sql(R"(
            JOIN (SELECT old, new FROM moves
                  UNION SELECT new, new FROM moves a WHERE NOT EXISTS (SELECT FROM moves b WHERE b.old = a.new)) m
            ON {key} = m.old)",
                   {{"key", column_of("t", column)}});
    }

    // A unique index is checked row by row, so a hash that another row has yet to give up is taken in two steps.
    void move(Oid table, const String& column) const {
        const auto update = [&](const Sql& from, const Sql& to) {
            run(table,
                sql("UPDATE ONLY {table} t SET {column} = {to} FROM moves m WHERE t.{column} = {from} AND m.old <> "
                    "m.new",
                    {{"table", pg::name_of(table)}, {"column", Identifier{column}}, {"from", from}, {"to", to}}));
        };
        if (has_chains_) {
            const Sql aside = R"(m.new || bytea E'\\x00')";
            update("m.old", aside);
            update(aside, "m.new");
        } else {
            update("m.old", "m.new");
        }
    }

    // New numbers keep apart the rows of keys that merge, also where a change of type is yet to make them equal.
    void move_provenance(const VaultTable& table, const String& column) const {
        const Oid provenance = catalog::find_relation(table.object.id, provenance_role);
        if (provenance == InvalidOid) {
            return;
        }
        run(provenance, sql(R"(
            UPDATE ONLY {table} t SET {number} = r.number
            FROM (SELECT ctid, max({number}) OVER () + row_number() OVER () FROM ONLY {table}) r (place, number)
            WHERE t.ctid = r.place AND EXISTS (SELECT FROM moves WHERE NOT is_first))",
                            {{"table", pg::name_of(provenance)}, {"number", Identifier{provenance_column::number}}}));
        if (pg::find_column(pg::columns_of(provenance), column) != nullptr) {
            move(provenance, column);
        }
    }

    // Of the loads that come to have one key and date, the last committed stays.
    void move_loads(const VaultTable& table, const String& column) const {
        const Oid loads = catalog::find_relation(table.object.id, loads_role);
        if (loads == InvalidOid) {
            return;
        }
        Sql others;
        for (const String& name : table.definition.state.table(loads_role).identity) {
            const String stored = table.definition.housekeeping_name(name);
            others += stored == column ? Sql() : Sql(", ") + column_of("t", stored);
        }
        run(loads, sql(R"(
            DELETE FROM ONLY {table} WHERE ctid IN (
                SELECT place
                FROM (SELECT t.ctid, row_number() OVER (PARTITION BY m.new {others} ORDER BY {committed} DESC, m.old)
                      FROM ONLY {table} t {moves}) r (place, number)
                WHERE number > 1))",
                       {{"table", pg::name_of(loads)},
                        {"others", others},
                        {"committed", column_of("t", load_commit_column)},
                        {"moves", joined(column)}}));
        move(loads, column);
    }

    // A hub with a sequence has the first load of each business key, and the key that stays has the earliest.
    void drop_loads_of_merged_keys() const {
        if (const Oid loads = catalog::find_relation(table_.object.id, loads_role); loads != InvalidOid) {
            run(loads, sql("DELETE FROM ONLY {loads} t USING {hub} h, moves m WHERE {same} AND m.old = {number} AND "
                           "NOT m.is_first",
                           {{"loads", pg::name_of(loads)},
                            {"hub", table_.table()},
                            {"same", pg::same_key(table_.row_columns(), "h", "t")},
                            {"number", column_of("h", table_.key())}}));
        }
    }

    static Sql multi_active_key(const VaultTable& table) {
        const Strings names = table.is_satellite() ? table.extra_key() : Strings();
        return names.empty() ? Sql() : Sql(", ") + column_list(names, "t");
    }

    // The merged key is there while any of its spellings is, and has one row for an instant. In a validity table, only
    // a row that changes whether it is there stays.
    void merge_periods(const VaultTable& table, Oid rows, const Sql& moves, bool keeps_only_turns) const {
        run(rows, sql(R"(
            WITH steps AS (
                SELECT t.ctid AS place, dense_rank() OVER (ORDER BY m.new {others}) AS key, {time} AS time, m.old,
                       NOT {is_deleted} AS is_there,
                       (NOT {is_deleted})::int
                           - lag((NOT {is_deleted})::int, 1, 0) OVER (PARTITION BY m.old {others} ORDER BY {time}) AS step
                FROM ONLY {table} t {moves}),
            states AS (
                SELECT place, is_there, sum(step) OVER (PARTITION BY key ORDER BY time) AS holders,
                       sum(step) OVER (PARTITION BY key, time) AS change,
                       row_number() OVER (PARTITION BY key, time ORDER BY is_there DESC, old) AS number
                FROM steps)
            DELETE FROM ONLY {table} WHERE ctid IN (
                SELECT place FROM states
                WHERE number > 1 OR is_there <> (holders > 0)
                   OR ((holders > 0) = (holders - change > 0) AND ({keeps_only_turns} OR NOT is_there))))",
                      {{"table", pg::name_of(rows)},
                       {"moves", moves},
                       {"others", multi_active_key(table)},
                       {"time", column_of("t", table.column("load_date"))},
                       {"is_deleted", column_of("t", table.column("is_deleted"))},
                       {"keeps_only_turns", keeps_only_turns ? Sql("true") : Sql("false")}}));
    }

    // A satellite that isn't historized keeps the last row, and a live one before a delete.
    void merge_last_rows(const VaultTable& table, const Sql& moves) const {
        run(table_of(table.object), sql(R"(
            DELETE FROM ONLY {table} WHERE ctid IN (
                SELECT place
                FROM (SELECT t.ctid, row_number() OVER (PARTITION BY m.new {others} ORDER BY {is_deleted}, {time} DESC)
                      FROM ONLY {table} t {moves}) r (place, number)
                WHERE number > 1))",
                                        {{"table", table.table()},
                                         {"moves", moves},
                                         {"others", multi_active_key(table)},
                                         {"time", column_of("t", table.column("load_date"))},
                                         {"is_deleted", column_of("t", table.column("is_deleted"))}}));
    }

    // The validity table of a hub with a sequence goes by the business key.
    void merge_business_keys(Oid validity) const {
        const Strings& names = table_.definition.key_names;
        const Vector<pg::Column> columns = pg::columns_of(validity);
        const Vector<pg::Column> key = [&] {
            Vector<pg::Column> found;
            std::copy_if(columns.begin(), columns.end(), std::back_inserter(found),
                         [&](const pg::Column& column) { return contains(names, column.name); });
            return found;
        }();
        const auto with_key = [&](const char* pattern) {
            return sql(pattern, {{"validity", pg::name_of(validity)},
                                 {"hub", table_.table()},
                                 {"number", Identifier{table_.key()}},
                                 {"same", pg::same_key(key, "h", "t")},
                                 {"names", column_list(names)},
                                 {"first", column_list(names, "f")}});
        };
        merge_periods(table_, validity, with_key("JOIN {hub} h ON {same} JOIN moves m ON m.old = h.{number}"), true);
        run(validity, with_key(R"(
            UPDATE ONLY {validity} t SET ({names}) = ROW({first}) FROM {hub} h, moves m, {hub} f
            WHERE {same} AND m.old = h.{number} AND m.new = f.{number} AND m.old <> m.new)"));
    }

    const VaultTable& table_;
    pg::RowStore moves_;
    bool has_chains_ = false;
};

} // namespace

// Links and satellites compare keys as their parent does, so they can have a new basis even if no key moves.
bool rehash_keys(const VaultKey& key) {
    const KeyMoves moves(key);
    for (const Referrer& referrer : referrers_of(key.table)) {
        catalog::lock_object(referrer.table.object.id);
    }
    for (const Referrer& referrer : referrers_of(key.table)) {
        catalog::Object model = catalog::get_object(referrer.table.object.id);
        if (!moves.empty()) {
            catalog::hold_tables(model.id);
            moves.move_rows_of(referrer);
            start_readers_over(model.id);
            outdate_basis(model);
        }
        // A model that has no plan is in error, which its own apply shows.
        bool has_work = true;
        pg::attempt([&] {
            const pg::RunAs owner(catalog::owner_of(model));
            has_work = is_outdated(model);
        });
        model.due = model.due || has_work;
        catalog::update_object(model);
    }
    if (!moves.empty()) {
        moves.move_own_rows();
    }
    return !moves.empty();
}

Strings hashed_attributes(const Definition& satellite, HashProfile profile) {
    Strings names;
    std::ranges::copy_if(satellite.inputs.front().attribute_names(), std::back_inserter(names),
                         [&](const String& name) { return !contains(satellite.settings.unhashed, name); });
    if (is_automatedv(profile)) {
        std::sort(names.begin(), names.end(),
                  [](const String& a, const String& b) { return lower_case(a) < lower_case(b); });
    }
    return names;
}

// cdc.hash_key() has no hash for attributes that are all NULL or blank.
void rehash_attributes(const VaultTable& satellite) {
    const HashProfile profile = satellite.referenced(0).profile();
    const Strings attributes = hashed_attributes(satellite.definition, profile);
    const auto text_of = [](const String& name) { return as_hashed_text(Identifier{name}); };
    const Sql hash = sql("coalesce(cdc.hash_key(ARRAY[{texts}]::text[], {profile}), $1)",
                         {{"texts", join_each(attributes, text_of)},
                          {"profile", Literal{hash_profile_names().at(static_cast<std::size_t>(profile))}}});
    pg::execute(sql("UPDATE ONLY {table} SET {hashdiff} = {hash} WHERE NOT {is_deleted} AND {time} > $2 AND "
                    "{hashdiff} IS DISTINCT FROM {hash}",
                    {{"table", satellite.table()},
                     {"hashdiff", Identifier{satellite.column("hashdiff")}},
                     {"hash", hash},
                     {"is_deleted", Identifier{satellite.column("is_deleted")}},
                     {"time", Identifier{satellite.column("load_date")}}}),
                {{BYTEAOID, hashdiff(make_cells(attributes.size()), profile).value}, pg::Timestamp{ghost_load_date}});
}

} // namespace cdc::model
