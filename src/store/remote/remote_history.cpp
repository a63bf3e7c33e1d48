#include "store/remote/remote_history.hpp"

#include "pg/error.hpp"

namespace cdc::store {
namespace {

// The rows that a view of the other database's schema cdc has for the table.
Vector<pg::Row> ask_about_table(const catalog::Instance& instance, const RemoteFeed& feed, const char* view,
                                const Sql& columns) {
    Vector<pg::Row> rows;
    with_remote_view(instance, {catalog::schema, view}, columns + ", capture_instance text", [&](Oid table) {
        const pg::RunAs owner(instance.owner());
        rows = pg::query(sql("SELECT * FROM {table} WHERE capture_instance = {name}",
                             {{"table", pg::name_of(table)}, {"name", Literal{feed.instance}}}));
    });
    return rows;
}

const catalog::StoredColumn* column_called_there(const catalog::Instance& instance, const String& name) {
    const auto found = std::ranges::find_if(instance.columns, [&](const catalog::StoredColumn& column) {
        return !column.dropped && remote_column_name(instance.source, column.name) == name;
    });
    return found == instance.columns.end() ? nullptr : &*found;
}

// The end of the last version in which a column is NULL in place of a misfit; DT_NOBEGIN if there is none.
TimestampTz end_of_misfits(const catalog::Instance& instance, const QualifiedName& view, const String& column,
                           const String& misfit_column) {
    const Sql value = Identifier{column};
    const Sql misfit = Identifier{misfit_column};
    const Sql declarations =
        "hdr__to_timestamp timestamptz, hdr__deleted boolean, " + value + " text, " + misfit + " text";
    TimestampTz end = DT_NOBEGIN;
    with_remote_view(instance, view, declarations, [&](Oid table) {
        const pg::RunAs owner(instance.owner());
        const Sql query = sql(R"(
            SELECT max(hdr__to_timestamp) FROM {table}
            WHERE pg_catalog.num_nulls({value}) = 1 AND pg_catalog.num_nulls({misfit}) = 0 AND NOT hdr__deleted)",
                              {{"table", pg::name_of(table)}, {"value", value}, {"misfit", misfit}});
        end = pg::query(query).front().optional<int64>(0).value_or(DT_NOBEGIN);
    });
    return end;
}

// Nothing here would end a gap that is still open there.
void note_unknown_column(const catalog::Instance& instance, const catalog::StoredColumn& column, TimestampTz until,
                         RemoteHistory& history) {
    if (until == DT_NOEND) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("the other database has yet to read the present values of column \"{}\" of {}", column.name,
                      pg::display_name(instance.source)),
                 {.hint = "Call cdc_apply there, or wait for its worker."});
    }
    if (const auto known = std::ranges::find(history.gaps, column.ordinal, &Gap::ordinal);
        known != history.gaps.end()) {
        known->ended = std::max<Lsn>(known->ended, until);
    } else if (until > history.from) {
        history.gaps.push_back({column.ordinal, history.from, until});
    }
}

// A misfit has no form in the foreign table's column either, so it counts as unknown here.
std::optional<RemoteHistory> listed_history(const catalog::Instance& instance, const RemoteFeed& feed) {
    enum Field { schema, view, from, is_rewritten, unknown_column, unknown_from, unknown_until, misfit_column };
    std::optional<RemoteHistory> history;
    for (const pg::Row& row : ask_about_table(instance, feed, "remote_histories", R"(
            history_schema text, history_view text, history_from timestamptz, is_rewritten boolean,
            unknown_column text, unknown_from timestamptz, unknown_until timestamptz, misfit_column text)")) {
        if (!history) {
            history = RemoteHistory{
                {row.get<String>(schema), row.get<String>(view)}, row.get<int64>(from), row.get<bool>(is_rewritten)};
        }
        if (const catalog::StoredColumn* column = column_called_there(instance, row.get<String>(unknown_column))) {
            const TimestampTz until = row.is_null(misfit_column)
                                          ? row.get<int64>(unknown_until)
                                          : end_of_misfits(instance, history->view, row.get<String>(unknown_column),
                                                           row.get<String>(misfit_column));
            note_unknown_column(instance, *column, until, *history);
        } else if (row.is_null(unknown_column) && !row.is_null(unknown_from)) {
            history->gaps.push_back({Gap::whole_table, row.get<int64>(unknown_from), row.get<int64>(unknown_until)});
        }
    }
    return history;
}

// Version 0.1.0 says neither what its history view is called nor where the history starts. Its cleanup leaves the
// version after an expired one, so a first version that is an update or a delete shows how far cleanup has come.
std::optional<RemoteHistory> inferred_history(const catalog::Instance& instance, const RemoteFeed& feed) {
    constexpr StringView suffix = "_current";
    const StringView current = feed.current_view->name;
    if (!current.ends_with(suffix)) {
        return std::nullopt;
    }
    RemoteHistory history{
        {feed.current_view->schema, text("{}_history", current.substr(0, current.size() - suffix.size()))}};
    with_remote_versions(instance, history.view, [&](Oid view) {
        const pg::RunAs owner(instance.owner());
        const Sql start = sql(R"(
            SELECT coalesce(max(hdr__from_timestamp) FILTER (WHERE hdr__operation NOT IN ('I', 'i')),
                            min(hdr__from_timestamp) - interval '1 microsecond')
            FROM (SELECT DISTINCT ON ({key}) hdr__from_timestamp, hdr__operation FROM {view}
                  ORDER BY {key}, hdr__from_timestamp) first_versions)",
                              {{"key", column_list(instance.key_names())}, {"view", pg::name_of(view)}});
        history.from = pg::query(start).front().optional<int64>(0).value_or(feed.applied_time);
    });
    for (const pg::Row& row : ask_about_table(instance, feed, "change_tables", "history_retention interval")) {
        if (const std::optional<Interval> retention = row.optional<Interval>(0)) {
            const TimestampTz expired = GetCurrentTimestamp() - pg::microseconds_of(*retention);
            history.from = std::max(history.from, std::min(expired, feed.applied_time));
        }
    }
    return history;
}

// Returns false if a view is missing there, or is not for this user to read.
bool try_remote_views(FunctionRef<void()> read) {
    ErrorData* error = pg::attempt(read);
    if (error != nullptr && error->sqlerrcode != ERRCODE_UNDEFINED_TABLE &&
        error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE) {
        ReThrowError(error);
    }
    return error == nullptr;
}

} // namespace

std::optional<RemoteHistory> find_history(const catalog::Instance& instance, const RemoteFeed& feed) {
    const auto is_in_key = [&](const String& name) {
        const catalog::StoredColumn* column = column_called_there(instance, name);
        return column != nullptr && column->key_position > 0;
    };
    std::optional<RemoteHistory> history;
    if (std::ranges::all_of(feed.key, is_in_key) &&
        !try_remote_views([&] { history = listed_history(instance, feed); })) {
        try_remote_views([&] { history = inferred_history(instance, feed); });
    }
    return history;
}

void with_remote_versions(const catalog::Instance& instance, const QualifiedName& view, FunctionRef<void(Oid)> use) {
    const Sql headers = "hdr__from_timestamp timestamptz, hdr__to_timestamp timestamptz, hdr__operation text, "
                        "hdr__user text, hdr__actor text, ";
    with_remote_view(instance, view, headers + remote_declarations(instance), use);
}

} // namespace cdc::store
