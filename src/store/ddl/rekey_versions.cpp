// The stored versions under another key.
#include "catalog/cursor.hpp"
#include "core/mask.hpp"
#include "pg/row_store.hpp"
#include "store/ddl/rekeying.hpp"
#include "store/read/fold.hpp"
#include "store/schema/difference.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::store {
namespace {

Sql names_of(const Vector<pg::Column>& columns) {
    return join_each(columns, [](const pg::Column& column) { return Sql(Identifier{column.name}); });
}

// Adds both keys of each version that the unapplied changes make or close, its start, and whether it is a delete.
// This transaction's versions have no start yet, and come after all others.
void add_unapplied_versions(const Rekeying& change, pg::RowStore& rows) {
    Vector<int> indexes = change.from.key_indexes();
    const Vector<int> gained = change.gained();
    indexes.insert(indexes.end(), gained.begin(), gained.end());
    const auto add = [&](const Version& version) {
        Vector<Datum> values;
        for (const int i : indexes) {
            values.push_back(version.image.values[i]);
        }
        values.push_back(TimestampTzGetDatum(version[Header::lsn].isnull ? END_TIMESTAMP - 1 : version.from()));
        values.push_back(BoolGetDatum(version.is_delete()));
        Vector<bool> nulls(values.size(), false);
        rows.add(values.data(), nulls.data());
    };
    const auto close = [&](Version& version, TimestampTz /*to*/) { add(version); };
    const auto leave_open = [&](Version& version, TupleTableSlot* /*stored*/) { add(version); };
    const pg::LatestSnapshot snapshot;
    const capture::Range unapplied{.after = catalog::require_cursor(change.from.id, snapshot).lsn};
    ChangeReader reader(change.from, {.snapshot = snapshot, .range = unapplied, .with_own_changes = true});
    fold_changes(change.from, reader, snapshot, {close, leave_open});
}

Headers moved_headers() {
    Headers headers = prior_headers();
    headers.erase(std::find(headers.begin(), headers.end(), Header::key_hash));
    return headers;
}

// Writes the versions of live rows, which come by new key and time, with the deletes that make their periods tile.
class TilingWriter {
public:
    explicit TilingWriter(const Rekeying& change)
        : instance_(change.to), old_keys_(change.from), new_keys_(change.to), current_(instance_.current_table),
          current_layout_(instance_, current_.relation(), current_headers()) {
        if (instance_.keeps_history()) {
            prior_.emplace(instance_.prior_table);
            prior_layout_.emplace(instance_, prior_->relation(), prior_headers());
        }
    }

    // `successor` has the operation, the LSN and the author of the version that ended this one under the old key.
    // Without a predecessor, the version is the first that is retained of its old key.
    void add(Version version, bool has_predecessor, const Version& successor) {
        const bool has_same_key = ending_ && new_keys_.same(ending_->image, version.image);
        const bool is_adjacent = has_same_key && ending_->from() == version.from();
        if (!is_adjacent) {
            write_ending(has_same_key ? &version : nullptr);
        }
        if (is_adjacent && !old_keys_.same(ending_->image, version.image)) {
            set_operation(version, capture::operation::update, version);
            version.set(Header::mask, difference(ending_->image, version.image));
        } else if (!is_adjacent && (has_predecessor || has_same_key) &&
                   capture::operation::fired(version.operation()) == capture::operation::update) {
            set_operation(version, capture::operation::insert, version);
            version.set(Header::mask, {0, true});
        }
        if (has_same_key || has_predecessor) {
            version.set(Header::inserted, has_same_key ? (*ending_)[Header::inserted] : version[Header::from]);
        }
        write(version);
        keep_ending(version, successor);
    }

    void finish() {
        write_ending(nullptr);
        if (prior_) {
            prior_->finish();
        }
        current_.finish();
    }

private:
    // In lower case if `cause` was found by comparing.
    static void set_operation(Version& version, char operation, const Version& cause) {
        const bool was_found = cause.operation() != capture::operation::fired(cause.operation());
        version.set(Header::operation, CharGetDatum(was_found ? capture::operation::found(operation) : operation));
    }

    Datum difference(const capture::Image& before, const capture::Image& after) const {
        const Datum bits = pg::zeroed_bytea(mask::size_for(static_cast<int>(instance_.columns.size())));
        mark_differences(instance_, before, after, pg::bytes_of(bits));
        return bits;
    }

    void keep_ending(Version version, const Version& successor) {
        set_operation(version, capture::operation::remove, successor);
        for (const Header header : {Header::lsn, Header::user, Header::actor}) {
            version.set(header, successor[header]);
        }
        version.set(Header::from, version[Header::to]);
        version.set(Header::was_current_from, version[Header::was_current_to]);
        version.set(Header::mask, {0, true});
        turn_ = 1 - turn_;
        memory_[turn_].reset();
        const pg::InContext scope(memory_[turn_]);
        ending_ = version.copy(instance_);
    }

    void write_ending(const Version* next) {
        if (ending_ && ending_->from() != DT_NOEND) {
            ending_->set(Header::to, TimestampTzGetDatum(next != nullptr ? next->from() : DT_NOEND));
            ending_->set(Header::was_current_to,
                         next != nullptr ? (*next)[Header::was_current_from] : NullableDatum{0, true});
            write(*ending_);
        }
    }

    void write(const Version& version) {
        if (DatumGetTimestampTz(version[Header::to].value) == DT_NOEND) {
            current_.insert(current_layout_.write(current_.row(), version));
        } else if (prior_ && prior_layout_) {
            prior_->insert(prior_layout_->write(prior_->row(), version));
        }
    }

    const catalog::Instance& instance_;
    KeyComparer old_keys_;
    KeyComparer new_keys_;
    pg::TableWriter current_;
    VersionLayout current_layout_;
    std::optional<pg::TableWriter> prior_;
    std::optional<VersionLayout> prior_layout_;
    std::optional<Version> ending_; // the delete that follows the last version, unless the next one does
    std::array<pg::Scratch, 2> memory_;
    std::size_t turn_ = 0;
};

// Only the versions of some rows are taken out and written again: those that agree in what the two keys have in common,
// and differ in the rest of them.
class VersionRekeying {
public:
    explicit VersionRekeying(const Rekeying& change)
        : change_(change), groups_(group_columns()), versions_(version_columns()) {}

    void run() {
        find_groups();
        if (groups_.size() > 0) {
            const Vector<Oid> tables = change_.version_tables();
            std::for_each(tables.begin(), tables.end(), [&](Oid table) { take_out(table); });
            write_back();
        }
    }

private:
    Vector<pg::Column> group_columns() const {
        Vector<pg::Column> columns = change_.common_key();
        columns.push_back({"hdr__rows", {INT8OID}});
        return columns;
    }

    Vector<pg::Column> version_columns() const {
        Vector<pg::Column> columns;
        for (const Header header : moved_headers()) {
            columns.push_back({column_name(header), {column_type(header), -1, get_typcollation(column_type(header))}});
        }
        const Vector<pg::Column> values = change_.to.all_columns();
        columns.insert(columns.end(), values.begin(), values.end());
        return columns;
    }

    void find_groups() {
        const auto keys_in = [&](Oid table) {
            return "SELECT DISTINCT " + names_of(change_.both_keys()) + " FROM " + pg::name_of(table);
        };
        const Sql common = names_of(change_.common_key());
        groups_.add_all(sql(common.empty() ? "SELECT count(*) FROM ({keys}) k"
                                           : "SELECT {common}, count(*) FROM ({keys}) k GROUP BY {common} "
                                             "HAVING count(*) > 1",
                            {{"common", common}, {"keys", join_each(change_.version_tables(), keys_in, " UNION ")}}),
                        on_whole_store);
    }

    void take_out(Oid table) {
        const auto header_in = [&](Header header) {
            if (table == change_.to.current_table && (header == Header::to || header == Header::was_current_to)) {
                return header == Header::to ? Sql("timestamptz 'infinity'") : Sql("NULL::timestamptz");
            }
            return stored_header(change_.from, table, header);
        };
        const Vector<pg::Column> common = change_.common_key();
        const Sql rows = sql("FROM {table} v WHERE EXISTS (SELECT FROM groups g WHERE {same_group})",
                             {{"table", pg::name_of(table)},
                              {"same_group", common.empty() ? Sql("true") : pg::same_key(common, "v", "g")}});
        const pg::QueryOptions options{.see = pg::See::latest, .rows = groups_.as_table("groups").rows};
        versions_.add_all("SELECT " + join_each(moved_headers(), header_in) + ", " +
                              column_list(change_.to.all_names()) + " " + rows,
                          options);
        pg::execute("DELETE " + rows, {}, options);
    }

    void write_back() const {
        const Sql in_order = sql(R"(
            SELECT * FROM (
                SELECT v.*, row_number() OVER old > 1, coalesce(lead(hdr__operation) OVER old, 'D'),
                       coalesce(lead(hdr__lsn) OVER old, hdr__lsn), lead(hdr__user) OVER old, lead(hdr__actor) OVER old
                FROM versions v WINDOW old AS (PARTITION BY {old_key} ORDER BY hdr__from_timestamp))
                v ({columns}, hdr__1, hdr__2, hdr__3, hdr__4, hdr__5)
            WHERE hdr__operation NOT IN ('D', 'd') ORDER BY {new_key}, hdr__from_timestamp)",
                                 {{"columns", names_of(version_columns())},
                                  {"old_key", column_list(change_.from.key_names())},
                                  {"new_key", column_list(change_.to.key_names())}});
        const Headers headers = moved_headers();
        const pg::LatestSnapshot snapshot;
        TilingWriter writer(change_);
        pg::for_each_row(in_order, {}, {.see = pg::See::active, .rows = versions_.as_table("versions").rows},
                         [&](const pg::Row& row) {
                             int column = 0;
                             const auto next = [&] {
                                 const int read = column++;
                                 return NullableDatum{row.datum(read), row.is_null(read)};
                             };
                             Version version;
                             for (const Header header : headers) {
                                 version.set(header, next());
                             }
                             version.image = capture::Image::allocate(change_.to.columns.size());
                             for (std::size_t i = 0; i < change_.to.columns.size(); ++i) {
                                 const NullableDatum value = next();
                                 version.image.values[i] = value.value;
                                 version.image.nulls[i] = value.isnull;
                             }
                             const bool has_predecessor = DatumGetBool(next().value);
                             Version successor;
                             for (const Header header : {Header::operation, Header::lsn, Header::user, Header::actor}) {
                                 successor.set(header, next());
                             }
                             writer.add(version, has_predecessor, successor);
                         });
        writer.finish();
    }

    const Rekeying& change_;
    pg::RowStore groups_;
    pg::RowStore versions_;
};

} // namespace

void require_no_overlap(const Rekeying& change) {
    Vector<pg::Column> columns = change.both_keys();
    columns.push_back({"hdr__from_timestamp", {TIMESTAMPTZOID}});
    columns.push_back({"hdr__deleted", {BOOLOID}});
    pg::RowStore unapplied(columns);
    add_unapplied_versions(change, unapplied);
    const catalog::Instance& instance = change.to;
    const Sql key = column_list(instance.key_names());
    const Sql closed = !instance.keeps_history()
                           ? Sql()
                           : "UNION ALL SELECT " + key +
                                 ", hdr__from_timestamp, hdr__to_timestamp, hdr__operation IN ('D', 'd') FROM " +
                                 pg::name_of(instance.prior_table);
    const Sql overlap = sql(R"(
        SELECT {key}, hdr__from_timestamp::text FROM (
            SELECT *, lag(hdr__to_timestamp) OVER (PARTITION BY {key} ORDER BY hdr__from_timestamp) AS hdr__taken_until
            FROM (SELECT {key}, hdr__from_timestamp,
                         lead(hdr__from_timestamp, 1, 'infinity') OVER (PARTITION BY {old_key} ORDER BY hdr__from_timestamp)
                             AS hdr__to_timestamp, hdr__deleted
                  FROM unapplied
                  UNION ALL
                  SELECT {key}, hdr__from_timestamp, 'infinity', hdr__operation IN ('D', 'd') FROM {current} c
                  WHERE NOT EXISTS (SELECT FROM unapplied u WHERE {same_old_key})
                  {closed}) v
            WHERE NOT hdr__deleted) v
        WHERE hdr__taken_until > hdr__from_timestamp ORDER BY {key}, v.hdr__from_timestamp LIMIT 1)",
                            {{"key", key},
                             {"old_key", column_list(change.from.key_names())},
                             {"current", pg::name_of(instance.current_table)},
                             {"same_old_key", pg::same_key(change.from.key(), "u", "c")},
                             {"closed", closed}});
    for (const pg::Row& row :
         pg::query(overlap, {}, {.see = pg::See::latest, .rows = unapplied.as_table("unapplied").rows})) {
        refuse_key(instance, instance.key_names(), ERRCODE_UNIQUE_VIOLATION,
                   text("two rows had the key {} at the same time", describe_key(instance, row)),
                   text("Both existed at {}.", row.get<String>(static_cast<int>(instance.key_indexes().size()))));
    }
}

void rekey_versions(const Rekeying& change) {
    VersionRekeying(change).run();
}

} // namespace cdc::store
