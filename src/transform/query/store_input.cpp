// A captured table or another transform as an input.
#include "capture/commit_log.hpp"
#include "capture/commit_times.hpp"
#include "catalog/cursor.hpp"
#include "model/input/captured_origin.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/method.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/stand_ins.hpp"
#include "store/schema/stored_versions.hpp"
#include "transform/query/changes.hpp"
#include "transform/query/input_indexes.hpp"
#include "transform/query/inputs.hpp"

namespace cdc::transform {
namespace {

using catalog::StoredColumn;

class StoreInput final : public Input {
public:
    StoreInput(const catalog::Object& instance, const InputReading& reading)
        : instance_(catalog::get_instance(instance.id)), closed_(store::closed_versions(instance_)) {
        object = instance;
        label = instance_.source != InvalidOid ? pg::display_name(instance_.source) : instance.name;
        for (const ColumnReading& column : reading.columns) {
            const StoredColumn& stored = instance_.columns.at(column.ordinal - 1);
            if (stored.dropped) {
                fail_for_lost_column(column.name, label);
            }
            if (stored.ignored) {
                model::captured_origin(object).use(stored.name); // refuses the column, which has no history
            }
            add(stored, column.name);
        }
        read_count_ = stored_.size();
        for (const int index : instance_.key_indexes()) {
            if (const StoredColumn& part = instance_.columns[index]; !part.dropped) {
                key.push_back(static_cast<int>(std::ranges::find(stored_, &part) - stored_.begin()));
                if (key.back() == std::ssize(stored_)) {
                    add(part, unread_key_name(key.size() - 1));
                }
            }
        }
    }

    // The server tests conditions of equal cost in their order, so none of the query's meets a row of another time.
    Sql rows_at(const Sql& instant) const override { return rows_among(stored_versions("true"), instant); }

    Sql live_rows_at(const Sql& instant) const override {
        if (instance_.is_derived()) {
            return derived_rows_at(instant);
        }
        return rows_among(stored_versions(sql("cdc.is_live({instance}, ctid)", {{"instance", instance_.id}})) +
                              " UNION ALL " + branch(pg::name_of(instance_.pending_table), "hdr__to_timestamp", "true"),
                          instant);
    }

    std::optional<Sql> changes(Period period) const override {
        const std::optional<capture::Range> commits = commits_of(period);
        const int64 count = commits ? count_changes(*commits, period) : 0;
        if (!commits || is_faster_to_scan(count)) {
            return changes_by_time(
                *this,
                sql("SELECT {columns} hdr__began, hdr__ended FROM ({versions}) v WHERE {exists}",
                    {{"columns", names()}, {"versions", stored_versions("true")}, {"exists", exists()}}),
                period);
        }
        if (count == 0) {
            return std::nullopt;
        }
        const auto declaration = [](const pg::Column& part) {
            return Sql(Identifier{part.name}) + " " + part.type.base().declaration();
        };
        const Sql keys = sql("SELECT DISTINCT * FROM cdc.changed_keys({instance}, {after}, {through}) "
                             "c ({key}, hdr__since timestamptz) WHERE {is_within}",
                             {{"instance", object.id},
                              {"after", commits->after},
                              {"through", commits->through},
                              {"key", join_each(instance_.key(), declaration)},
                              {"is_within", is_within("hdr__since", period)}});
        const Sql same_key = pg::same_key(instance_.key(), "s", "c");
        const auto lookup = [&](const char* pattern) {
            return sql(pattern, {{"values", values_ + "hdr__operation AS hdr__kind, hdr__from_timestamp AS hdr__began"},
                                 {"current", pg::name_of(instance_.current_table)},
                                 {"closed", closed_},
                                 {"same_key", same_key},
                                 {"exists", exists()}});
        };
        return changes_by_key(columns, keys, lookup(R"(
            SELECT * FROM (SELECT {values} FROM (SELECT * FROM {closed}) s
                           WHERE {same_key} AND hdr__to_timestamp = c.hdr__since) v WHERE {exists})"),
                              lookup(R"(
            SELECT * FROM (SELECT {values} FROM {current} s WHERE {same_key}
                           UNION ALL
                           (SELECT {values} FROM (SELECT * FROM {closed}) s
                            WHERE {same_key} AND hdr__to_timestamp > c.hdr__since ORDER BY hdr__to_timestamp LIMIT 1)) v
            WHERE hdr__began = c.hdr__since AND {exists})"));
    }

    double estimated_rows() const override {
        return pg::estimated_rows(instance_.current_table) + pg::estimated_rows(instance_.prior_table);
    }

    void index(const Vector<int>& positions) const override {
        if (!has_key(positions)) {
            index_table(instance_.current_table, stored_names(positions));
            index_table(instance_.prior_table, stored_names(positions), "hdr__to_timestamp");
            index_long_values(instance_.current_table, stored_names(positions));
            index_long_values(instance_.prior_table, stored_names(positions));
        }
    }

    bool is_indexed(const Vector<int>& positions) const override {
        const Strings names = stored_names(positions);
        if (has_key(positions) ||
            (has_index_for(instance_.current_table, names) && has_index_for(instance_.prior_table, names))) {
            return true;
        }
        if (!pg::acts_for(instance_.owner())) {
            requests_.push_back(sql("SELECT cdc_create_history_index({name}, ARRAY[{columns}])",
                                    {{"name", Literal{label}},
                                     {"columns", join_each(names,
                                                           [](const String& name) {
                                                               return Sql(Literal{quote_identifier(name.c_str())});
                                                           })}})
                                    .text());
        }
        return false;
    }

    Strings index_requests() const override { return requests_; }

    TimestampTz history_from() const override {
        const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object.id, GetActiveSnapshot());
        if (!cursor) {
            return DT_NOEND;
        }
        const model::Origin& origin = model::captured_origin(object);
        TimestampTz first = std::max(cursor->history_from, last_end_of_substitutes());
        for (const StoredColumn* column : std::span(stored_.data(), read_count_)) {
            if (const auto gap = origin.unknown_until.find(column->name); gap != origin.unknown_until.end()) {
                first = std::max(first, gap->second);
            }
        }
        return first;
    }

    std::optional<TimestampTz> changed_from(Lsn read_through) const override {
        std::optional<TimestampTz> first;
        if (is_remote() || instance_.is_derived()) {
            for (capture::CommitScan commits(object.id, {read_through, cursor().lsn}, GetActiveSnapshot());
                 commits.next();) {
                first = std::min(first.value_or(DT_NOEND), commits.row().time());
            }
        }
        return first;
    }

private:
    void add(const StoredColumn& stored, const String& name) {
        const pg::ColumnType type = stored.type.base();
        columns.push_back({.name = name, .type = type, .not_null = stored.key_position != 0 && !stored.null_is_value});
        stored_.push_back(&stored);
        values_ += Sql(Identifier{stored.name}) + (type == stored.type ? Sql() : "::" + type.name()) + " AS " +
                   Identifier{name} + ", ";
    }

    static Sql exists() { return "hdr__kind <> 'D' AND hdr__kind <> 'd'"; }

    // Each with a comma after it.
    Sql names() const {
        return join_each(
            columns, [](const pg::Column& column) { return Sql(Identifier{column.name}) + ", "; }, "");
    }

    Sql name_list() const {
        return join_each(columns, [](const pg::Column& column) { return Sql(Identifier{column.name}); });
    }

    // A bare SELECT, so that the planner can push conditions and joins into it.
    Sql branch(const Sql& table, const Sql& end, const Sql& is_shown) const {
        return sql("SELECT {values} hdr__from_timestamp AS hdr__began, {end} AS hdr__ended, "
                   "hdr__operation AS hdr__kind, {is_shown} AS hdr__is_shown FROM {table}",
                   {{"values", values_}, {"end", end}, {"is_shown", is_shown}, {"table", table}});
    }

    Sql stored_versions(const Sql& is_current_shown) const {
        return branch(pg::name_of(instance_.current_table), "timestamptz 'infinity'", is_current_shown) +
               " UNION ALL " + branch(closed_, "hdr__to_timestamp", "true");
    }

    Sql rows_among(const Sql& versions, const Sql& instant) const {
        return sql("SELECT {columns} FROM ({versions}) hdr__versions "
                   "WHERE hdr__began <= {instant} AND hdr__ended > {instant} AND {exists} AND hdr__is_shown",
                   {{"columns", name_list()}, {"versions", versions}, {"instant", instant}, {"exists", exists()}});
    }

    // What a transform has yet to apply is computed from its own inputs.
    Sql derived_rows_at(const Sql& instant) const {
        const auto declaration = [&](const String& name) {
            return instance_.find_column(name)->column().declaration();
        };
        return sql(R"(
            SELECT {columns} FROM ({stored}) hdr__rows WHERE cdc.is_applied({instance}, {instant})
            UNION ALL
            SELECT {columns} FROM (SELECT {values} true FROM cdc.computed_rows({instance}, {instant}) hdr__rows ({shape})) hdr__rows)",
                   {{"columns", name_list()},
                    {"stored", rows_at(instant)},
                    {"instance", object.id},
                    {"instant", instant},
                    {"values", values_},
                    {"shape", join_each(instance_.live_names(), declaration)}});
    }

    // A range of LSNs whose change rows name each key that has changed in a period. Nothing if the store has versions
    // of that period without change rows: expired ones, those of a load or an import, or restated ones.
    std::optional<capture::Range> commits_of(Period period) const {
        const catalog::Cursor position = cursor();
        const Lsn first = std::max(
            {position.min_lsn - 1, instance_.start_lsn, instance_.is_derived() ? position.compared_lsn : no_lsn});
        if (!is_remote()) {
            const Lsn last = instance_.is_derived() ? position.lsn : std::min(period.through, position.lsn);
            return period.after < first ? std::nullopt : std::optional(capture::Range{period.after, last});
        }
        capture::Range range{position.lsn, position.lsn};
        for (capture::CommitScan commits(object.id, {first, position.lsn}, GetActiveSnapshot());
             commits.next(BackwardScanDirection);) {
            if (commits.row().time() <= period.after) {
                return range;
            }
            range.after = commits.row().lsn() - 1;
        }
        const std::optional<store::ImportedPast> past = store::imported_past(object.id);
        const TimestampTz expired = store::method_of(instance_).sees_writes() ? capture::expired_time(position) : first;
        const bool has_all = position.min_lsn <= instance_.start_lsn + 1 || period.after >= expired;
        return has_all && period.after >= (past ? past->first_load : position.history_from) ? std::optional(range)
                                                                                            : std::nullopt;
    }

    int64 count_changes(capture::Range range, Period period) const {
        int64 count = 0;
        for (capture::CommitScan commits(object.id, range, GetActiveSnapshot()); commits.next();) {
            const TimestampTz time = commits.row().time();
            count += time > period.after && time <= period.through ? commits.row().changes() : 0;
        }
        return count;
    }

    // The lookups for one change cost as much as passing over some dozens of versions.
    bool is_faster_to_scan(int64 changes) const {
        constexpr int64 few_changes = 5000;
        constexpr double versions_per_change = 20;
        return changes > few_changes && static_cast<double>(changes) * versions_per_change > estimated_rows();
    }

    // The end of the last version that has something else in place of a value: a misfit's NULL, or a stand-in.
    TimestampTz last_end_of_substitutes() const {
        Vector<Sql> tests;
        for (const StoredColumn* column : std::span(stored_.data(), read_count_)) {
            if (!store::misfit_columns(instance_, *column).empty()) {
                tests.push_back(store::is_misfit(instance_, *column,
                                                 [](const StoredColumn& each) { return Sql(Identifier{each.name}); }));
            }
            if (const StoredColumn* flag = store::null_flag_of(instance_, *column)) {
                tests.emplace_back(Identifier{flag->name});
            }
        }
        if (tests.empty()) {
            return DT_NOBEGIN;
        }
        const Sql last = sql(R"(
            SELECT CASE WHEN EXISTS (SELECT FROM {current} WHERE {test}) THEN timestamptz 'infinity'
                        ELSE (SELECT coalesce(max(hdr__to_timestamp), '-infinity') FROM {closed} WHERE {test}) END)",
                             {{"current", pg::name_of(instance_.current_table)},
                              {"closed", closed_},
                              {"test", "hdr__operation NOT IN ('D', 'd') AND (" + join(tests, " OR ") + ")"}});
        return pg::query(last, {}, {.see = pg::See::active}).front().get<int64>(0);
    }

    // Whether its commits have the times of another server: it is pulled, or subscribed.
    bool is_remote() const { return !instance_.is_derived() && !store::has_local_times(instance_.id); }

    // The store isn't locked, so only this cursor fits the rows that are read.
    catalog::Cursor cursor() const {
        return catalog::read_cursor(object.id, GetActiveSnapshot()).value_or(catalog::Cursor{});
    }

    bool has_key(const Vector<int>& positions) const {
        return std::ranges::all_of(key, [&](int part) { return contains(positions, part); });
    }

    Strings stored_names(const Vector<int>& positions) const {
        Strings list;
        for (const int position : positions) {
            list.push_back(stored_[position]->name);
        }
        return list;
    }

    catalog::Instance instance_;
    Sql closed_;
    mutable Strings requests_;
    Vector<const StoredColumn*> stored_; // of each column
    std::size_t read_count_ = 0;         // of those that the query reads
    Sql values_;                         // each with a comma after it
};

} // namespace

const Input* store_input(const catalog::Object& instance, const InputReading& reading) {
    return pg::make<StoreInput>(instance, reading);
}

void fail_for_lost_column(const String& column, const String& input) {
    pg::fail(ERRCODE_UNDEFINED_COLUMN,
             text("the transform reads column \"{}\", which was dropped from {}", column, input),
             {.hint = "Declare the transform again without it, passing replace => true."});
}

} // namespace cdc::transform
