#include "model/fact/kept_rows.hpp"

#include "catalog/relations.hpp"
#include "model/declare/declare.hpp"
#include "model/engine/journal.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/fact/fact_definition.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// Days and months are those of the fact's time zone.
TimestampTz later_by(TimestampTz time, const Interval& interval, const String& zone) {
    if (interval.day == 0 && interval.month == 0) {
        return DatumGetTimestampTz(
            DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(time), IntervalPGetDatum(&interval)));
    }
    const Datum name = pg::Value(zone).datum;
    const Datum local = DirectFunctionCall2(timestamptz_zone, name, TimestampTzGetDatum(time));
    return DatumGetTimestampTz(DirectFunctionCall2(
        timestamp_zone, name, DirectFunctionCall2(timestamp_pl_interval, local, IntervalPGetDatum(&interval))));
}

// What a replacement changes that a stored row can't follow. Empty if there is nothing.
String change_of_meaning(const Definition& earlier, const Definition& definition) {
    if (earlier.inputs.front().source() != definition.inputs.front().source()) {
        return "the source";
    }
    if (earlier.key_names != definition.key_names) {
        return "the key";
    }
    if (earlier.settings.is_aggregated != definition.settings.is_aggregated) {
        return "the argument aggregate";
    }
    if (earlier.settings.every.has_value() != definition.settings.every.has_value()) {
        return "the argument every";
    }
    for (const Reference& now : definition.references) {
        if (earlier.settings.every && std::ranges::count(earlier.references, now.role, &Reference::role) == 0) {
            return "the roles";
        }
    }
    for (const Reference& before : earlier.references) {
        const auto is_moved = [&](const Reference& now) {
            return now.role == before.role && now.model != before.model;
        };
        if (std::ranges::any_of(definition.references, is_moved)) {
            return text("the dimension of role \"{}\"", before.role);
        }
    }
    return {};
}

// The instant up to which an input can't be read any more.
TimestampTz expired_through(const Input& input) {
    TimestampTz through = DT_NOBEGIN;
    for (const Reading& table : input.tables) {
        const std::optional<catalog::Object> object = catalog::find_object(table.source);
        if (!object) {
            return &table == input.tables.data() ? DT_NOEND : through;
        }
        const Origin& origin = origin_of(*object);
        through = origin.has_expired() ? std::max(through, origin.history_from()) : through;
    }
    return through;
}

void require_kept_rows_fit(const catalog::Object& fact, const Definition& earlier, const Definition& definition) {
    const String change = change_of_meaning(earlier, definition);
    const Oid table = catalog::find_relation(fact.id, role_of_rows(earlier));
    const String column = earlier.housekeeping_name(earlier.settings.every ? "snapshot_date" : deleted_at_column);
    if (change.empty() || table == InvalidOid || get_attnum(table, column.c_str()) == InvalidAttrNumber) {
        return;
    }
    const pg::RunAs owner(catalog::owner_of(fact));
    const pg::LatestSnapshot snapshot;
    const bool has_its_source = earlier.inputs.front().source() == definition.inputs.front().source();
    if (pg::execute(sql("SELECT FROM {table} WHERE {deleted_at} <= $1 LIMIT 1",
                        {{"table", pg::name_of(table)}, {"deleted_at", Identifier{column}}}),
                    {pg::Timestamp{has_its_source ? expired_through(earlier.inputs.front()) : DT_NOEND}}) > 0) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("cannot change {} of {}", change, fact.display()),
                 {.detail = text("It keeps {} that could not be computed again.",
                                 earlier.settings.every ? "snapshots" : "deleted rows"),
                  .hint = text("Declare a fact of another name, or delete the rows that have {} {}.",
                               earlier.settings.every ? "an expired" : "a", column)});
    }
}

} // namespace

bool keeps_deleted_rows(const Definition& definition) {
    return definition.settings.ignores_deletes || definition.settings.keep_after;
}

void define_kept_rows(const Declaration& declaration, Definition& definition) {
    const Request& request = declaration.request;
    Settings& settings = definition.settings;
    settings.ignores_deletes = request.choice("on_delete", {"close", "ignore"}) == "ignore";
    settings.keep_after = request.arguments.interval("keep_after");
    if (settings.every && keeps_deleted_rows(definition)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "every cannot be combined with keep_after or on_delete => 'ignore'",
                 {.detail = "A delete leaves the earlier snapshots of a row as they are."});
    }
    if (settings.keep_after) {
        if (settings.ignores_deletes) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "keep_after cannot be combined with on_delete => 'ignore'",
                     {.detail = "A fact that ignores deletes keeps every row."});
        }
        constexpr int64 most_years = 1000;
        const int64 length = pg::microseconds_of(*settings.keep_after);
        if (length > most_years * 366 * USECS_PER_DAY) {
            pg::fail(ERRCODE_INTERVAL_FIELD_OVERFLOW, text("keep_after must be at most {} years", most_years),
                     {.hint = "To keep no deleted row, leave keep_after out."});
        }
        const TimestampTz now = GetCurrentTimestamp();
        if (length < 0 || later_by(now, *settings.keep_after, settings.time_zone) < now) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "keep_after must not be negative");
        }
    }
    if (declaration.earlier != nullptr && declaration.repeated() == nullptr &&
        (declaration.earlier->settings.every ||
         (keeps_deleted_rows(definition) && keeps_deleted_rows(*declaration.earlier)))) {
        require_kept_rows_fit(catalog::find_object(object_name(declaration.table)).value(), *declaration.earlier,
                              definition);
    }
}

bool outlasts_delete(const Settings& settings, TimestampTz event_time, TimestampTz deleted_at) {
    if (!settings.keep_after) {
        return settings.ignores_deletes;
    }
    return event_time < deleted_at &&
           (event_time == DT_NOBEGIN || later_by(event_time, *settings.keep_after, settings.time_zone) < deleted_at);
}

MembersByKey::MembersByKey(ObjectId fact, const StarDimension& dimension)
    : fact_(fact), dimension_(dimension), fields_(business_key_of(dimension)),
      columns_(join_each(fields_, [](const Field& part) { return cast_to(Identifier{part.name}, part.type); })),
      present_(Fields{Field("", {INT8OID})}) {}

void MembersByKey::read_departed() {
    const pg::InContext keep(memory_);
    departed_ = pg::make<TreeMap<int64, Cells>>();
    if (dimension_.is_date || catalog::find_relation(dimension_.id, journal_role) == InvalidOid) {
        return;
    }
    const Sql query = sql(
        "SELECT {key}::bigint, {columns} FROM ({journal}) j WHERE hdr__sign < 0",
        {{"key", Identifier{dimension_.key}}, {"columns", columns_}, {"journal", Unread(fact_, dimension_.id).rows()}});
    pg::for_each_row(query, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        const pg::InContext own(memory_);
        (*departed_)[row.get<int64>(0)] = copy_cells(fields_, row, 1);
    });
}

Cells MembersByKey::business_key(Cell key) {
    if (key.isnull || DatumGetInt64(key.value) == 0) {
        return make_cells(fields_.size());
    }
    if (probe_ == nullptr) {
        const pg::InContext keep(memory_);
        const Sql query =
            sql("SELECT {columns} FROM {table} WHERE {key} = $1",
                {{"columns", columns_}, {"table", pg::name_of(dimension_.table)}, {"key", Identifier{dimension_.key}}});
        probe_ = pg::make<pg::PreparedQuery>(query, Vector<Oid>{INT8OID}, pg::See::active);
    }
    present_.trim();
    Cells& member = present_[{&key, 1}];
    if (member.empty()) {
        probe_->run(Cells(&key, 1), [&](const pg::Row& row) {
            const pg::InContext keep(present_.memory());
            member = copy_cells(fields_, row);
            return false;
        });
    }
    if (!member.empty()) {
        return member;
    }
    if (departed_ == nullptr) {
        read_departed();
    }
    const auto found = departed_->find(DatumGetInt64(key.value));
    return found == departed_->end() ? make_cells(fields_.size()) : found->second;
}

} // namespace cdc::model
