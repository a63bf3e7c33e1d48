#include "store/remote/pull.hpp"

#include "capture/change_table.hpp"
#include "capture/clock.hpp"
#include "capture/transaction.hpp"
#include "catalog/cursor.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/remote/remote_feed.hpp"
#include "store/schema/source.hpp"
#include "store/schema/version.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;

Sql changes_between(const Instance& instance, capture::Range range) {
    return sql(R"(
        SELECT "__$start_lsn" AS hdr__lsn, "__$seqval" AS hdr__seqval, "__$operation" AS hdr__feed_operation, {columns}
        FROM {feed} WHERE "__$start_lsn" > {after} AND "__$start_lsn" <= {through})",
               {{"columns", join_each(instance.columns, stored_value)},
                {"feed", remote_table(instance, role::remote_feed)},
                {"after", range.after},
                {"through", range.through}});
}

// By LSN, the transactions that had several actors.
using RemoteActors = Map<Lsn, capture::ActorRuns>;

// Version 0.1.0 keeps one actor for a transaction, and lacks the view.
RemoteActors actors_between(const Instance& instance, const RemoteFeed& feed, capture::Range range) {
    RemoteActors actors;
    ErrorData* error = pg::attempt([&] {
        const Sql query = sql("SELECT lsn, actor_from, actors FROM {actors} WHERE capture_instance = $1 AND lsn > $2 "
                              "AND lsn <= $3 ORDER BY lsn",
                              {{"actors", remote_table(instance, role::remote_actors)}});
        for (const pg::Row& row : pg::query(query, {feed.instance, range.after, range.through})) {
            actors.emplace(row.get<int64>(0), capture::ActorRuns(row.get<Vector<int32>>(1), row.get<Strings>(2)));
        }
    });
    if (error != nullptr && error->sqlerrcode != ERRCODE_UNDEFINED_TABLE) {
        ReThrowError(error);
    }
    return actors;
}

// Takes the rows of the feed in order.
class Receiver {
public:
    Receiver(const Instance& instance, const RemoteActors& actors)
        : instance_(instance), actors_(actors),
          layout_(instance, pg::OpenRelation(instance.change_table, RowExclusiveLock)), writer_(instance, layout_) {}

    void receive(const pg::Row& row) {
        if (!open_ || open_->remote_lsn != row.get<int64>(lsn)) {
            commit();
            const pg::InContext scope(per_transaction_);
            open_.emplace(Transaction{{.instance = instance_.id, .tx = capture::clock::draw()},
                                      {row.optional<String>(login), row.optional<String>(actor)},
                                      row.get<int64>(time),
                                      row.get<int64>(lsn)});
        }
        if (const auto runs = actors_.find(open_->remote_lsn); runs != actors_.end()) {
            const pg::InContext scope(per_transaction_);
            open_->batch.actors.note(capture::last_sequence_number() + 1,
                                     runs->second.at(static_cast<int32>(row.get<int64>(sequence))));
        }
        const int kind = row.get<int32>(operation);
        if (kind == feed_operation::before_update) {
            per_update_.reset();
            const pg::InContext scope(per_update_);
            before_ = copy_of(row);
        } else {
            const capture::Image image = copy_of(row);
            if (kind == feed_operation::deleted) {
                writer_.write(open_->batch, image, {}, {});
            } else {
                writer_.write(open_->batch, kind == feed_operation::after_update ? before_ : capture::Image{}, image,
                              {});
            }
        }
    }

    // Returns whether anything was received.
    bool commit() {
        if (open_) {
            capture::commit_now(open_->batch, open_->author, open_->time);
            open_.reset();
            per_transaction_.reset();
            received_ = true;
        }
        return received_;
    }

private:
    enum Field { time, login, actor, lsn, sequence, operation, first_value };

    struct Transaction {
        capture::TransactionChanges batch;
        capture::Author author;
        TimestampTz time;
        Lsn remote_lsn;
    };

    capture::Image copy_of(const pg::Row& row) const {
        const capture::Image image = capture::Image::allocate(instance_.columns.size());
        for (const catalog::StoredColumn& column : instance_.columns) {
            if (const int i = column.ordinal - 1; !row.is_null(first_value + i)) {
                image.values[i] = datumCopy(row.datum(first_value + i), column.by_value, column.length);
                image.nulls[i] = false;
            }
        }
        return image;
    }

    const Instance& instance_;
    const RemoteActors& actors_;
    capture::ChangeLayout layout_;
    capture::ChangeWriter writer_;
    pg::Scratch per_transaction_;
    pg::Scratch per_update_;
    std::optional<Transaction> open_;
    capture::Image before_;
    bool received_ = false;
};

bool receive_changes(const Instance& instance, const RemoteFeed& feed, capture::Range range) {
    const pg::RunAs owner(instance.owner());
    const Sql query = sql(R"(
        WITH c AS MATERIALIZED ({changes}),
             t AS MATERIALIZED (SELECT * FROM {commits} WHERE start_lsn > {after} AND start_lsn <= {through})
        SELECT t.tran_end_time, t.tran_user, t.tran_actor, c.* FROM c JOIN t ON t.start_lsn = c.hdr__lsn
        ORDER BY c.hdr__lsn, c.hdr__seqval, c.hdr__feed_operation)",
                          {{"changes", changes_between(instance, range)},
                           {"commits", remote_table(instance, role::remote_commits)},
                           {"after", range.after},
                           {"through", range.through}});
    owner.settings().set("enable_nestloop", "off");
    const RemoteActors actors = actors_between(instance, feed, range);
    Receiver receiver(instance, actors);
    pg::for_each_row(query, {}, {}, [&](const pg::Row& row) { receiver.receive(row); });
    return receiver.commit();
}

// The transaction in which this process last pulled changes of a table.
TransactionId& last_puller(ObjectId table) {
    static Map<ObjectId, TransactionId>* pullers = nullptr;
    const pg::InContext session(TopMemoryContext);
    if (pullers == nullptr) {
        pullers = pg::make<Map<ObjectId, TransactionId>>();
    }
    return (*pullers)[table];
}

} // namespace

// The other database commits before this one does, so it is told only of what an earlier transaction has pulled.
void pull(const Instance& instance) {
    catalog::Cursor cursor = catalog::read_cursor(instance.id).value_or(catalog::Cursor{});
    const RemoteFeed feed = find_feed(instance);
    if (feed.min_lsn > cursor.remote_lsn + 1) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("the other database has removed changes of {} that were not pulled",
                      pg::display_name(instance.source)),
                 {.hint = "Its consumer there was dropped. Call cdc_disable_table, which keeps the history so far, and "
                          "enable the table again under another capture_instance and view_name."});
    }
    require_key_of_feed(instance, feed);
    if (const TransactionId puller = last_puller(instance.id);
        puller == InvalidTransactionId || puller != GetTopTransactionIdIfAny()) {
        acknowledge(instance, feed, instance.start_lsn, cursor.remote_lsn);
    }
    const bool has_pulled =
        feed.horizon > cursor.remote_lsn && receive_changes(instance, feed, {cursor.remote_lsn, feed.horizon});
    if (has_pulled) {
        find_feed(instance); // policies don't go by the snapshot, and one that is new may have hidden changes
        cursor.remote_lsn = feed.horizon;
        catalog::write_cursor(instance.id, cursor);
        last_puller(instance.id) = GetTopTransactionId();
        ForceSyncCommit();
    }
    note_remote_delay(instance, feed, has_pulled);
}

} // namespace cdc::store
