#include "model/input/captured_origin.hpp"

#include "model/input/history_index.hpp"
#include "capture/commit_log.hpp"
#include "catalog/cursor.hpp"
#include "catalog/instance.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/shared_values.hpp"
#include "store/schema/stored_versions.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/method.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/marks.hpp"
#include "store/schema/stand_ins.hpp"

namespace cdc::model {
namespace {

class CapturedOrigin final : public Origin {
public:
    explicit CapturedOrigin(const catalog::Object& table)
        : instance_(catalog::get_instance(table.id)), imported_(store::imported_past(table.id)) {
        object = table;
        name = pg::name_of(instance_.source != InvalidOid ? instance_.source : instance_.current_table);
        key = row_key = instance_.key_names();
        for (const catalog::StoredColumn& stored : instance_.columns) {
            if (!stored.dropped) {
                add_extra_columns(stored);
            }
            if (!stored.dropped || stored.null_is_value) {
                columns.push_back(
                    {.name = stored.name, .type = stored.type.base(), .null_is_value = stored.null_is_value});
            }
            if (stored.dropped && stored.null_is_value) {
                key.clear(); // the column stands in for a transform's key of none
            }
            if (!stored.dropped && !stored.ignored) {
                attributes.push_back(stored.name);
            }
        }
        add_gaps();
        for (const catalog::StoredColumn* stored : store::erased_columns(instance_)) {
            erased[stored->name] = text("hdr__erased_{}", stored->ordinal);
            extra_columns.push_back({.name = erased[stored->name], .type = {BOOLOID}});
        }
    }

    Sql versions(const Extent& extent) const override {
        return sql(R"(
            SELECT * {unknown} FROM (
                SELECT {columns}, hdr__from_timestamp AS hdr__from, timestamptz 'infinity' AS hdr__to,
                       timestamptz 'infinity' AS hdr__end, false AS hdr__is_replaced, {current_headers}
                FROM {current}
                UNION ALL
                SELECT {columns}, hdr__from_timestamp,
                       CASE WHEN hdr__to_timestamp < {cut} THEN hdr__to_timestamp ELSE 'infinity' END,
                       hdr__to_timestamp, true, {prior_headers}
                FROM {prior}) s
            WHERE hdr__lsn <= {through} AND hdr__operation <> 'D' AND hdr__operation <> 'd' AND {is_kept})",
                   {{"columns", join_each(columns, [](const pg::Column& each) { return Sql(Identifier{each.name}); }) +
                                    extra_values_},
                    {"current_headers", headers_of(instance_.current_table)},
                    {"prior_headers", headers_of(instance_.prior_table)},
                    {"current", pg::name_of(instance_.current_table)},
                    {"prior", store::closed_versions(instance_)},
                    {"cut", time_literal(first_time_after(extent.through))},
                    {"through", extent.through},
                    {"unknown", unknown_values_ + erased_values(extent)},
                    {"is_kept", extent.forgets_in != object.id || extent.erased != nullptr
                                    ? Sql("true")
                                    : sql("NOT EXISTS (SELECT FROM ({row}) gone WHERE {same_key})",
                                          {{"row", forgotten_row(extent)},
                                           {"same_key", pg::same_key(instance_.key(), "s", "gone")}})}});
    }

    Sql is_open(const Extent& extent) const override {
        return Sql("s.hdr__end >= ") + time_literal(first_time_after(extent.through));
    }

    // The answer isn't kept: a subscription's first commit may come before the snapshot of the next pass.
    bool has_local_times() const override { return store::has_local_times(instance_.id); }

    std::optional<Sql> changes(const Extent& extent) const override {
        if (extent.forgets_in == object.id) {
            return forgotten_row(extent);
        }
        if (!extent.changed_after ||
            !capture::first_commit(object.id, {*extent.changed_after, extent.through}, GetActiveSnapshot())) {
            return std::nullopt;
        }
        const auto declaration = [](const pg::Column& part) {
            return Sql(Identifier{part.name}) + " " + part.type.declaration();
        };
        return sql("SELECT * FROM cdc.changed_keys({instance}, {after}, {through}) c ({key}, hdr__since timestamptz)",
                   {{"key", join_each(columns_named(row_key), declaration)},
                    {"instance", object.id},
                    {"after", *extent.changed_after},
                    {"through", extent.through}});
    }

    bool has_no_other_changes(const Extent& extent) const override {
        return extent.changed_after &&
               !capture::first_commit(object.id, {extent.through, cursor().lsn}, GetActiveSnapshot());
    }

    TimestampTz history_from() const override { return cursor().history_from; }
    bool has_expired() const override { return history_from() > (imported_ ? imported_->began : instance_.start_lsn); }
    Lsn forgotten_through() const override { return store::forgotten_through(object.id); }

    // A constraint may have gone since a model relied on it, so uniqueness is required only when a model is declared.
    bool is_unique(const Strings& names) const override {
        return includes(names, key) || !catalog::query(R"(
            SELECT FROM pg_index i
            WHERE indrelid = $1 AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
              AND NOT EXISTS (SELECT FROM pg_attribute
                              WHERE attrelid = $1 AND attnum = ANY (indkey[:indnkeyatts - 1]) AND attname <> ALL ($2)))",
                                                       {pg::Reference{instance_.source}, names})
                                            .empty();
    }

    void index(const Strings& names, const Sql& terms) const override {
        if ((terms.empty() && includes(names, key)) || !includes(instance_.live_names(), names)) {
            return;
        }
        const auto require_owner = [&] {
            pg::require_owner(instance_.owner(),
                              text("table {} to index its history by ({})", name.display(), join(names)));
        };
        index_history(instance_, names, terms, require_owner);
    }

    std::optional<int32> use(const String& column_name) const override {
        const catalog::StoredColumn* stored = instance_.find_column(column_name);
        if (stored == nullptr) {
            return std::nullopt;
        }
        if (stored->ignored) {
            pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION,
                     text("column \"{}\" of {} has no history", column_name, name.display()),
                     {.detail = "It is listed in ignore_changes_to, so a change overwrites it.",
                      .hint = "Leave it out of the model."});
        }
        return stored->ordinal;
    }

    void require_kept(const Vector<int32>& ordinals) const override {
        for (const int32 ordinal : ordinals) {
            if (const catalog::StoredColumn& stored = instance_.columns.at(ordinal - 1); stored.dropped) {
                fail_for_lost(stored.name);
            }
        }
    }

    void require_readable(Oid role) const override {
        if (!instance_.keeps_history()) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} is captured without history", name.display()),
                     {.detail = "A model is computed from its source's history.",
                      .hint = "Call cdc_disable_table, and enable the table again under another capture_instance and "
                              "view_name, with history => true."});
        }
        store::require_store_access(instance_, role);
        Vector<Oid> tables{instance_.current_table, instance_.prior_table};
        for (const store::SharedColumn& column : store::shared_columns(instance_)) {
            tables.push_back(column.table);
        }
        if (const Oid erasures = store::erasures_table(instance_); erasures != InvalidOid) {
            tables.push_back(erasures);
        }
        Strings names;
        for (const Oid table : tables) {
            names.push_back(pg::display_name(table));
        }
        tables.push_back(instance_.log_table);
        for (const Oid table : tables) {
            if (pg_class_aclcheck(table, role, ACL_SELECT) != ACLCHECK_OK) {
                pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                         text("role \"{}\" may not read the history of {}", pg::role_name(role), name.display()),
                         {.hint = text("The model's owner needs SELECT on {} and {}.", join(names),
                                       pg::display_name(instance_.log_table))});
            }
        }
    }

private:
    // The versions with which an imported history begins count as a first load.
    Sql headers_of(Oid table) const {
        return sql("{inserted} AS hdr__inserted, hdr__operation = 'L' {or_earliest} AS hdr__is_first_load, "
                   "{lsn} AS hdr__lsn, hdr__operation",
                   {{"or_earliest", imported_ ? "OR hdr__from_timestamp <= " + time_literal(imported_->began) : Sql()},
                    {"inserted", store::stored_header(instance_, table, store::Header::inserted)},
                    {"lsn", store::stored_header(instance_, table, store::Header::lsn)}});
    }

    void add_extra_columns(const catalog::StoredColumn& stored) {
        const auto add = [&](const char* prefix, const pg::ColumnType& type, const Sql& value) {
            extra_columns.push_back({.name = text("hdr__{}_{}", prefix, stored.ordinal), .type = type});
            extra_values_ += Sql(", ") + value + " AS " + Identifier{extra_columns.back().name};
            return extra_columns.back().name;
        };
        if (!store::misfit_columns(instance_, stored).empty() || store::null_flag_of(instance_, stored) != nullptr) {
            readable[stored.name] =
                add("readable", store::readable_type(instance_, stored), store::readable_value(instance_, stored));
        }
        if (const std::optional<Sql> changed = store::changed_original(instance_, stored)) {
            original_changed[stored.name] = add("changed", {BOOLOID}, *changed);
        }
    }

    // A gap counts as open until the comparison that ended it is applied.
    void add_gaps() {
        for (const store::Gap& gap : store::gaps_of(object.id)) {
            if (gap.ordinal == store::Gap::whole_table || instance_.columns.at(gap.ordinal - 1).dropped ||
                (gap.ended == last_lsn && !store::method_of(instance_).can_compare())) {
                continue;
            }
            const String& column_name = instance_.columns.at(gap.ordinal - 1).name;
            const pg::LatestSnapshot snapshot;
            const bool has_ended =
                gap.ended != last_lsn && !capture::first_commit(object.id, {cursor().lsn, gap.ended}, snapshot);
            extra_columns.push_back({.name = text("hdr__unknown_{}", gap.ordinal), .type = {BOOLOID}});
            unknown[column_name] = extra_columns.back().name;
            unknown_until[column_name] = has_ended ? gap.ended : DT_NOEND;
            unknown_values_ += sql(", num_nulls({value}) = 1 AND hdr__end <= {until} AS {flag}",
                                   {{"value", Identifier{column_name}},
                                    {"until", time_literal(unknown_until[column_name])},
                                    {"flag", Identifier{unknown[column_name]}}});
        }
    }

    // The pass that erases values runs while the store still has them.
    Sql erased_values(const Extent& extent) const {
        const auto test = extent.erased != nullptr ? store::has_erasure : store::is_erased;
        Sql flags;
        for (const auto& [column_name, flag] : erased) {
            flags += ", " + test(instance_, *instance_.find_column(column_name), "s", "s.hdr__end") + " AS " +
                     Identifier{flag};
        }
        return flags;
    }

    // The store isn't locked, so it may be applied or cleaned at any time. Only this cursor fits the rows that are
    // read.
    catalog::Cursor cursor() const {
        return catalog::read_cursor(object.id, GetActiveSnapshot()).value_or(catalog::Cursor{});
    }

    Sql forgotten_row(const Extent& extent) const {
        Vector<Sql> values;
        for (const pg::Column& part : instance_.key()) {
            values.push_back(cast_to(Literal{extent.forgotten_key.at(values.size())}, part.type.base()) + " AS " +
                             Identifier{part.name});
        }
        return sql("SELECT {values}, timestamptz '-infinity' AS hdr__since", {{"values", join(values)}});
    }

    // A commit's time is its LSN, except where it was taken from another server.
    TimestampTz first_time_after(Lsn lsn) const {
        if (has_local_times()) {
            return lsn + 1;
        }
        if (store::method_of(instance_).sees_writes()) {
            capture::CommitScan later(object.id, {.after = lsn}, GetActiveSnapshot());
            return later.next() ? later.row().time() : DT_NOEND;
        }
        const Sql first =
            sql("SELECT coalesce(min(hdr__from_timestamp), 'infinity')::timestamptz FROM {log} WHERE hdr__lsn > $1",
                {{"log", pg::name_of(instance_.log_table)}});
        return pg::query(first, {lsn}, {.see = pg::See::active}).front().get<int64>(0);
    }

    catalog::Instance instance_;
    std::optional<store::ImportedPast> imported_;
    Sql extra_values_;
    Sql unknown_values_;
};

} // namespace

const Origin& captured_origin(const catalog::Object& table) {
    return *pg::make<CapturedOrigin>(table);
}

} // namespace cdc::model
