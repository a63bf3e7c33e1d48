#include "sink/target/tables.hpp"

#include "core/names.hpp"
#include "sink/target/views.hpp"

namespace cdc::sink {
namespace {

class TableChange {
public:
    TableChange(Connection& connection, const QualifiedName& table, bool is_prior, const Layout& before,
                const Layout& after)
        : connection_(connection), table_(table), is_prior_(is_prior), before_(before), after_(after),
          exists_(is_prior ? before.has_history : before.exists()), key_name_(generated_name("", table.name, "_key")) {}

    // Returns whether the table has a primary key.
    bool run() const {
        if (!exists_) {
            create();
            return add_key();
        }
        const Place by = before_.placement.distributed_by;
        const bool moves = before_.placement != after_.placement || (by != 0 && is_retyped(by));
        const bool rekeys = moves || before_.key != after_.key;
        if (rekeys) {
            alter(Sql("DROP CONSTRAINT IF EXISTS ") + Identifier{key_name_});
            connection_.execute(Sql("DROP INDEX IF EXISTS ") + QualifiedName{table_.schema, key_name_});
        }
        rename_columns(connection_, "TABLE", table_, before_.places(), before_, after_);
        // Citus refuses to alter the distribution column.
        if (by != 0 && (is_retyped(by) || is_dropped(by))) {
            redistribute(after_.is_store ? "hdr__from_timestamp" : origin_column);
        }
        alter_columns();
        if (moves) {
            move();
        }
        if (rekeys) {
            allow_nulls();
        }
        return rekeys ? add_key() : before_.has_primary_key;
    }

private:
    bool is_dropped(Place place) const { return after_.column(place).name.empty(); }
    bool is_retyped(Place place) const { return before_.column(place).type != after_.column(place).type; }
    Sql name_as_text() const { return Literal{Sql(table_).text()}; }

    Sql declaration(Place place) const {
        return Sql(Identifier{after_.column(place).name}) + " " + after_.column(place).type.name();
    }

    void alter(const Sql& actions) const {
        connection_.execute(Sql("ALTER TABLE ") + table_ + " " + actions, Wait::unbounded);
    }

    // The free space lets a row that changes stay on its page.
    void create() const {
        Vector<Sql> columns{Sql(Identifier{origin_column}) + " text NOT NULL"};
        for (const TargetHeader& header : after_.is_store ? target_headers(is_prior_) : Vector<TargetHeader>()) {
            columns.push_back(Sql(Identifier{header.name}) + " " + Sql::trusted(header.type));
        }
        for (const Place place : after_.places()) {
            columns.push_back(declaration(place));
        }
        connection_.execute(sql("CREATE TABLE {table} ({columns}) WITH (fillfactor = {percent})",
                                {{"table", table_}, {"columns", join(columns)}, {"percent", is_prior_ ? 100 : 90}}));
        distribute();
    }

    void alter_columns() const {
        Vector<Sql> actions;
        for (const Place place : before_.places()) {
            if (is_dropped(place)) {
                actions.push_back(Sql("DROP COLUMN ") + Identifier{passing_name(place)});
            } else if (is_retyped(place)) {
                actions.push_back(Sql("ALTER COLUMN ") + Identifier{after_.column(place).name} + " TYPE " +
                                  after_.column(place).type.name());
            }
        }
        for (const Place place : after_.places()) {
            if (place > std::ssize(before_.columns)) {
                actions.push_back("ADD COLUMN " + declaration(place));
            }
        }
        for (const Sql& action : actions) {
            alter(action);
        }
    }

    // A dropped primary key leaves its NOT NULL behind.
    void allow_nulls() const {
        const Strings required = before_.unique_columns();
        for (const Place place : before_.places()) {
            if (contains(required, before_.column(place).name) && !is_dropped(place) &&
                place != after_.placement.distributed_by) {
                alter(Sql("ALTER COLUMN ") + Identifier{after_.column(place).name} + " DROP NOT NULL");
            }
        }
    }

    // Tables whose distribution columns have one type are co-located.
    void distribute() const {
        if (after_.placement.is_reference) {
            connection_.execute("SELECT create_reference_table(" + name_as_text() + ")", Wait::unbounded);
        } else if (const Place by = after_.placement.distributed_by; by != 0) {
            connection_.execute(sql("SELECT create_distributed_table({table}, {column})",
                                    {{"table", name_as_text()}, {"column", Literal{after_.column(by).name}}}),
                                Wait::unbounded);
        }
    }

    void redistribute(StringView column) const {
        connection_.execute(sql("SELECT alter_distributed_table({table}, {column}, colocate_with => 'default')",
                                {{"table", name_as_text()}, {"column", Literal{column}}}),
                            Wait::unbounded);
    }

    void move() const {
        if (before_.placement.distributed_by != 0 && after_.placement.distributed_by != 0) {
            redistribute(after_.column(after_.placement.distributed_by).name);
            return;
        }
        if (before_.placement != Placement{}) {
            connection_.execute("SELECT undistribute_table(" + name_as_text() + ")", Wait::unbounded);
        }
        distribute();
    }

    // A table without a primary key needs a replica identity, or Citus could move its shards only by stopping writes.
    bool add_key() const {
        const Sql end = is_prior_ ? Sql(", hdr__to_timestamp") : Sql();
        const Sql primary_key = sql("ALTER TABLE {table} ADD CONSTRAINT {name} PRIMARY KEY ({columns}{end})",
                                    {{"table", table_},
                                     {"name", Identifier{key_name_}},
                                     {"columns", column_list(after_.unique_columns())},
                                     {"end", end}});
        if (std::ranges::none_of(after_.key, &KeyPart::has_nulls) && connection_.attempt(primary_key)) {
            alter("REPLICA IDENTITY DEFAULT");
            return true;
        }
        Sql terms;
        for (const KeyPart& part : after_.key) {
            terms += "(" + key_term(part, Identifier{after_.column(part.place).name}) + "), ";
        }
        connection_.execute(sql("CREATE INDEX {name} ON {table} ({terms}hdr__origin{end})",
                                {{"name", Identifier{key_name_}}, {"table", table_}, {"terms", terms}, {"end", end}}),
                            Wait::unbounded);
        alter("REPLICA IDENTITY FULL");
        return false;
    }

    Connection& connection_;
    const QualifiedName& table_;
    const bool is_prior_;
    const Layout& before_;
    const Layout& after_;
    const bool exists_;
    const String key_name_;
};

} // namespace

Sql key_term(const KeyPart& part, const Sql& value) {
    return part.has_nulls ? "ARRAY[" + value + "]" : value;
}

void alter_target(Connection& connection, const TargetNames& names, const Layout& before, Layout& after) {
    alter_with_views(connection, names, before, after, [&] {
        after.has_primary_key = TableChange(connection, names.rows, false, before, after).run();
        if (after.has_history) {
            TableChange(connection, names.prior, true, before, after).run();
        }
    });
}

} // namespace cdc::sink
