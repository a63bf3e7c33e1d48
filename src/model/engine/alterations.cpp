#include "model/engine/alterations.hpp"

#include "generated/row_marks.hpp"
#include "catalog/instance.hpp"
#include "pg/callback.hpp"
#include "pg/conversion.hpp"
#include "pg/error.hpp"
#include "generated/generate.hpp"
#include "model/input/input_timelines.hpp"
#include "store/ddl/lookup_indexes.hpp"
#include "model/engine/foreign_keys.hpp"

namespace cdc::model {
namespace {

// Housekeeping columns go by their default names, which a new definition doesn't change.
Strings lasting_names(const Layout& layout, const Columns& columns) {
    Strings names;
    for (const std::size_t i : columns) {
        const LayoutColumn& column = layout.columns[i];
        names.push_back(column.default_name.empty() ? column.field.name : column.default_name);
    }
    return names;
}

Sql plain_declaration(const Field& field) {
    return Sql(Identifier{field.name}) + " " + field.type.declaration();
}

// Ghosts, and unknown and inferred members, have times up to this one, which say nothing of their age.
pg::Timestamp last_stand_in_time(const Plan& plan) {
    const TimestampTz after_ghosts = DatumGetTimestampTz(pg::from_text(TIMESTAMPTZOID, "1900-01-02 00:00+00"));
    return {std::max(after_ghosts, plan.definition.settings.open_start.value_or(DT_NOBEGIN))};
}

bool has_rows_before(const Plan& plan, const Layout& layout, const String& time_column, TimestampTz instant) {
    return pg::execute(sql("SELECT FROM {table} WHERE {time} < $1 AND {time} > $2 LIMIT 1",
                           {{"table", pg::name_of(plan.table(layout))}, {"time", Identifier{time_column}}}),
                       {pg::Timestamp{instant}, last_stand_in_time(plan)}) > 0;
}

// Runs as the table's owner.
class Alterations {
public:
    Alterations(const Plan& plan, const Layout& layout, const Definition& earlier, FunctionRef<void()> before_change)
        : plan_(plan), layout_(layout), earlier_(earlier), table_(plan.table(layout)), as_owner_(pg::owner_of(table_)),
          before_change_(before_change) {}

    void run() {
        const TableState before = earlier_.state.table(layout_.role);
        const Strings& identity = before.identity;
        if (!identity.empty() && identity != lasting_names(layout_, layout_.identity())) {
            clear(identity);
        }
        Strings kept = layout_.present_names();
        for (const LayoutColumn& column : layout_.columns) {
            if (!column.default_name.empty() && !column.is_absent) {
                kept.push_back(earlier_.housekeeping_name(column.default_name));
            }
        }
        for (const String& name : before.columns) {
            if (!contains(kept, name) && !layout_.is_adopted) {
                drop(name);
            }
        }
        for (const LayoutColumn& column : layout_.columns) {
            if (!column.default_name.empty() && !layout_.is_adopted) {
                rename(earlier_.housekeeping_name(column.default_name), column.field.name);
            }
        }
        for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
            conform(i);
        }
        admit_null_keys();
    }

private:
    std::optional<pg::Column> find(const String& name) const {
        const Vector<pg::Column> columns = pg::columns_of(table_);
        const pg::Column* found = pg::find_column(columns, name);
        return found == nullptr ? std::nullopt : std::optional(*found);
    }

    void alter(const Sql& action) const {
        before_change_();
        generated::note_rewrite(table_);
        pg::execute(sql("ALTER TABLE {table} {action}", {{"table", pg::name_of(table_)}, {"action", action}}));
    }

    void drop(const String& name) const {
        if (find(name)) {
            alter(sql("DROP COLUMN {name}", {{"name", Identifier{name}}}));
        }
    }

    void rename(const String& old_name, const String& name) const {
        if (old_name != name && find(old_name)) {
            alter(sql("RENAME COLUMN {old} TO {new}", {{"old", Identifier{old_name}}, {"new", Identifier{name}}}));
        }
    }

    bool keeps_source() const {
        return earlier_.inputs.empty() || earlier_.inputs.front().source() == plan_.definition.inputs.front().source();
    }

    // A load date or an effective time doesn't say when its row was committed. So any row with such a time can be
    // computed again if the sources have all their history, and none is known to be if they have lost some.
    bool has_rows_beyond_history(const String& time) const {
        const auto has_own_time = [](const Input& input) { return !input.own_time().empty(); };
        const InputTimelines* timelines = plan_.design.input_timelines();
        if (timelines == nullptr || !keeps_source() || std::ranges::none_of(earlier_.inputs, has_own_time)) {
            return has_expired_rows(plan_, layout_, time);
        }
        return timelines->may_have_older_rows() && has_rows_before(plan_, layout_, time, DT_NOEND);
    }

    // No row outlives its key, so the key can change only while every row can be computed again. The index and the
    // NOT NULL of the old key's columns go with them.
    void clear(const Strings& identity) const {
        const String time = earlier_.state.table(layout_.role).time;
        if (layout_.is_adopted || plan_.design.stages.front().timelines->forgotten_through() != no_lsn ||
            (!time.empty() && has_rows_beyond_history(time))) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("cannot change the business key of {}", plan_.object.display()),
                     {.detail = keeps_source() ? "It has rows that are older than its source's retained history."
                                               : "It has rows that are older than the history of its new source.",
                      .hint = "Declare a model of another name."});
        }
        without_key_checks(table_, [&] { pg::execute("DELETE FROM " + Sql(pg::name_of(table_))); });
        const Strings still = lasting_names(layout_, layout_.identity());
        for (const String& name : identity) {
            if (earlier_.housekeeping_name(name) != time || !contains(still, name) || includes(still, identity)) {
                drop(earlier_.housekeeping_name(name));
            }
        }
    }

    void conform(std::size_t index) const {
        const LayoutColumn& column = layout_.columns[index];
        const std::optional<pg::Column> found = find(column.field.name);
        if (!found && !column.is_absent) {
            add(index);
        } else if (found && !layout_.is_adopted && found->type != column.field.type) {
            retype(*found, column.field.type, contains(layout_.key, index));
        }
    }

    // The caller then gives the table a unique index in place of its primary key.
    void admit_null_keys() const {
        const Strings names = keys_refusing_null(plan_, layout_);
        if (names.empty()) {
            return;
        }
        for (const pg::Row& row :
             catalog::query("SELECT conname::text FROM pg_constraint WHERE conrelid = $1 AND contype = 'p'",
                            {pg::Reference{table_}})) {
            alter(sql("DROP CONSTRAINT {name}", {{"name", Identifier{row.get<String>(0)}}}));
        }
        for (const String& name : names) {
            alter(sql("ALTER COLUMN {name} DROP NOT NULL", {{"name", Identifier{name}}}));
        }
    }

    // An adopted table may have a primary key of its own.
    void add(std::size_t index) const {
        const LayoutColumn& column = layout_.columns[index];
        const bool is_empty = pg::execute(sql("SELECT FROM {table} LIMIT 1", {{"table", pg::name_of(table_)}})) == 0;
        alter("ADD COLUMN " + (is_empty || column.filling == Filling::row_number ? column_declaration(layout_, index)
                                                                                 : plain_declaration(column.field)));
    }

    // The checks of the domains in a type run as the owner of the table that has it.
    Oid role_for(const pg::ColumnType& type) const {
        for (const ObjectId id : catalog::tables_behind(plan_.object)) {
            const catalog::Instance table = catalog::get_instance(id);
            const auto has_it = [&](const catalog::StoredColumn& each) { return each.type.base().type == type.type; };
            if (!pg::is_built_in(type.type) && std::any_of(table.columns.begin(), table.columns.end(), has_it)) {
                return table.owner();
            }
        }
        return GetUserId();
    }

    // A new definition asks for its types, even if they round. Otherwise a value converts only if it stays the same.
    pg::Conversion conversion_of(const pg::Column& column, const pg::ColumnType& type) const {
        const bool is_asked_for =
            &earlier_ != &plan_.definition && pg::is_built_in(column.type.type) && pg::is_built_in(type.type);
        return is_asked_for ? pg::Conversion::as_altered(pg::Scope({column}), 0, nullptr, type, GetUserId())
                            : pg::Conversion::exact(column, type, role_for(type));
    }

    // The pass that follows brings back what doesn't convert, unless it is older than the retained history.
    void retype(const pg::Column& column, const pg::ColumnType& type, bool is_key) const {
        const pg::Conversion conversion = conversion_of(column, type);
        before_change_();
        store::drop_lookup_indexes(table_, column.name, type.type);
        const Sql name = Identifier{column.name};
        const Sql action = sql("ALTER COLUMN {name} TYPE {type}", {{"name", name}, {"type", type.declaration()}});
        if (conversion.is_relabeling()) {
            alter(action + " USING " + name + "::" + type.name());
            return;
        }
        const auto answer = [&](int asks_if_it_fails, const pg::Row& row) {
            const std::optional<NullableDatum> value = conversion(row);
            return asks_if_it_fails == 0 ? value.value_or(Cell{0, true}) : bool_cell(!value);
        };
        pg::Callback callback(answer);
        const Vector<pg::TypedSql> arguments{{name, column.type.type}};
        const Sql failing = sql("FROM {table} WHERE {fails}",
                                {{"table", pg::name_of(table_)}, {"fails", callback.call(1, BOOLOID, arguments)}});
        callback.run([&] {
            require_old_rows_fit(failing, column.name, type);
            if (is_key) {
                without_key_checks(table_, [&] { pg::execute("DELETE " + failing); });
            }
            alter(action + " USING " + callback.call(0, type.type, arguments));
        });
    }

    void require_old_rows_fit(const Sql& failing, const String& column, const pg::ColumnType& type) const {
        const std::optional<std::size_t> age = layout_.time ? layout_.time : layout_.first_seen;
        if (age && pg::execute(sql("SELECT {failing} AND {time} < $1 AND {time} > $2 LIMIT 1",
                                   {{"failing", failing}, {"time", Identifier{layout_.name(*age)}}}),
                               {pg::Timestamp{plan_.history_from()}, last_stand_in_time(plan_)}) > 0) {
            pg::fail(ERRCODE_CANNOT_COERCE,
                     text("column \"{}\" of {} has old values that have no form in type {}", column,
                          plan_.object.display(), format_type_with_typemod(type.type, type.modifier)),
                     {.detail = "They are older than its source's retained history.",
                      .hint = "Update or delete those rows, or declare a model of another name."});
        }
    }

    const Plan& plan_;
    const Layout& layout_;
    const Definition& earlier_;
    Oid table_;
    generated::Generating as_owner_;
    FunctionRef<void()> before_change_;
};

} // namespace

Sql column_declaration(const Layout& layout, std::size_t column) {
    const LayoutColumn& declared = layout.columns[column];
    Sql text = plain_declaration(declared.field);
    if (declared.filling == Filling::row_number) {
        text += " GENERATED BY DEFAULT AS IDENTITY";
    }
    if (layout.primary_key == column) {
        return text + (layout.is_adopted ? Sql(" UNIQUE") : Sql(" PRIMARY KEY"));
    }
    return declared.is_required || layout.time == column ? text + " NOT NULL" : text;
}

Strings keys_refusing_null(const Plan& plan, const Layout& layout) {
    Strings names;
    const InputTimelines* sources = plan.design.input_timelines();
    if (sources == nullptr || !sources->keying.stores_nulls || layout.is_adopted) {
        return names;
    }
    const Vector<pg::Column> columns = pg::columns_of(plan.table(layout));
    for (const std::size_t i : layout.key) {
        const pg::Column* found = pg::find_column(columns, layout.name(i));
        if (found != nullptr && found->not_null && !layout.columns[i].is_required) {
            names.push_back(found->name);
        }
    }
    return names;
}

void note_columns(const Layout& layout, ModelState& state) {
    state.tables[String(layout.role)] = {layout.present_names(), lasting_names(layout, layout.identity()),
                                         layout.time ? layout.name(*layout.time) : String()};
}

bool has_expired_rows(const Plan& plan, const Layout& layout, const String& time_column) {
    return has_rows_before(plan, layout, time_column, plan.history_from());
}

void alter_columns(const Plan& plan, const Layout& layout, const Definition& earlier,
                   FunctionRef<void()> before_change) {
    Alterations(plan, layout, earlier, before_change).run();
}

} // namespace cdc::model
