#include "store/audit/version_entries.hpp"

#include "core/mask.hpp"
#include "pg/row_store.hpp"
#include "store/schema/method.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::store::audit {
namespace {

class VersionQuery {
public:
    VersionQuery(const Wanted& wanted, bool any_author)
        : wanted_(wanted), instance_(wanted.instance), any_author_(any_author),
          shape_(pg::shape_with(instance_.all_columns())) {}

    // $1 to $2 are the times, $3 to $4 the LSNs, $5 the login and $6 the actor. The key is in hdr__key.
    Sql statement() const {
        return sql(R"(
            SELECT hdr__operation, hdr__lsn, hdr__from_timestamp, hdr__mask, hdr__user, hdr__actor,
                   CASE WHEN hdr__operation NOT IN ('I', 'i') THEN (
                       SELECT ROW({earlier}) FROM (SELECT * FROM {closed}) p
                       WHERE {same_key} AND p.hdr__to_timestamp = v.hdr__from_timestamp) END,
                   {columns}
            FROM ({open_versions} UNION ALL {closed_versions} AND hdr__to_timestamp > $1) v)",
                   {{"earlier", column_list(instance_.all_names(), "p")},
                    {"closed", closed_versions(instance_)},
                    {"same_key", pg::same_key(instance_.key(), "p", "v")},
                    {"columns", column_list(instance_.all_names())},
                    {"open_versions", branch(instance_.current_table, pg::name_of(instance_.current_table))},
                    {"closed_versions", branch(instance_.prior_table, closed_versions(instance_))}});
    }

    // Imported versions have the first load's LSN. The order of a transaction's changes is lost, but a key that has
    // changed was deleted before it was inserted.
    Entry entry_in(const pg::Row& row) const {
        const auto instant = row.get<int64>(time);
        Entry entry{.operation = capture::operation::fired(row.get<char>(operation)),
                    .time = instant,
                    .lsn = row.get<int64>(lsn) > instance_.start_lsn ? row.get<int64>(lsn) : no_lsn,
                    .login = {row.datum(login), row.is_null(login)},
                    .actor = {row.datum(actor), row.is_null(actor)}};
        const capture::Image own = image_in(instance_, row, first_value);
        if (entry.operation == capture::operation::update) {
            entry.mask = {row.datum(changed), row.is_null(changed)};
            entry.is_compared = row.get<char>(operation) != entry.operation;
            entry.sequence = -1;
        }
        if (!row.is_null(earlier)) {
            entry.before = {replaced_row(row.datum(earlier), own, entry.mask), instant};
        }
        if (entry.operation == capture::operation::remove) {
            // Its own values are those after any update in the same transaction.
            entry.before = {entry.before ? entry.before.image : own, instant};
            entry.sequence = -2;
        } else {
            entry.after = {own, instant, true};
        }
        return entry;
    }

private:
    enum Field { operation, lsn, time, changed, login, actor, earlier, first_value };

    Sql branch(Oid table, const Sql& from) const {
        const Sql own_lsn = stored_header(instance_, table, Header::lsn);
        Vector<Sql> conditions{Sql("hdr__operation <> 'L' AND hdr__from_timestamp BETWEEN $1 AND $2"),
                               own_lsn + " BETWEEN $3 AND $4"};
        if (wanted_.request.login && !any_author_) {
            conditions.emplace_back("hdr__user = $5");
        }
        if (wanted_.request.actor && !any_author_) {
            conditions.push_back(stored_header(instance_, table, Header::actor) + " = $6");
        }
        for (const pg::Column& part : wanted_.key ? instance_.key() : Vector<pg::Column>()) {
            conditions.push_back(pg::same_value(part, Identifier{part.name},
                                                "(SELECT " + column_of("k", part.name) + " FROM hdr__key k)"));
        }
        return sql(R"(
            SELECT hdr__operation, {lsn} AS hdr__lsn, hdr__from_timestamp, hdr__mask, hdr__user, {actor} AS hdr__actor,
                   {columns}
            FROM {from} WHERE {conditions})",
                   {{"lsn", own_lsn},
                    {"actor", stored_header(instance_, table, Header::actor)},
                    {"columns", column_list(instance_.all_names())},
                    {"from", from},
                    {"conditions", join(conditions, " AND ")}});
    }

    // The earlier version still has the values of the columns that were dropped while it was open. The row that the
    // transaction replaced did not.
    capture::Image replaced_row(Datum record, const capture::Image& own, NullableDatum bits) const {
        HeapTupleData tuple{};
        tuple.t_data = DatumGetHeapTupleHeader(record);
        tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
        const capture::Image image = capture::Image::allocate(instance_.columns.size());
        heap_deform_tuple(&tuple, shape_, image.values, image.nulls);
        for (const catalog::StoredColumn& column : instance_.columns) {
            if (is_gone(instance_, column) && (bits.isnull || !mask::test(pg::bytes_of(bits.value), column.ordinal))) {
                image.nulls[column.ordinal - 1] |= own.nulls[column.ordinal - 1];
            }
        }
        return image;
    }

    const Wanted& wanted_;
    const catalog::Instance& instance_;
    bool any_author_;
    TupleDesc shape_;
};

} // namespace

void read_version_entries(const Wanted& wanted, Lsn through, bool any_author, EntryVisitor visit) {
    const AuditRequest& request = wanted.request;
    TimestampTz from = request.from_time;
    TimestampTz to = request.to_time;
    Lsn first = no_lsn;
    if (request.lsn) {
        first = std::max(*request.lsn, wanted.instance.start_lsn + 1);
        through = std::min(*request.lsn, through);
        if (has_local_times(wanted.instance.id)) {
            from = std::max(from, *request.lsn);
            to = std::min(to, *request.lsn);
        }
    }
    if (first > through || from > to) {
        return;
    }
    pg::RowStore key(wanted.instance.all_columns());
    const pg::LocalSettings settings;
    if (wanted.key) {
        key.add(wanted.key.values, wanted.key.nulls);
        pg::prefer_indexes(settings);
    }
    pg::QueryOptions options = key.as_table("hdr__key");
    options.see = pg::See::active;
    const VersionQuery query(wanted, any_author);
    pg::for_each_row(query.statement(),
                     {pg::Timestamp{from}, pg::Timestamp{to}, first, through, request.login, request.actor}, options,
                     [&](const pg::Row& row) { visit(query.entry_in(row)); });
}

} // namespace cdc::store::audit
