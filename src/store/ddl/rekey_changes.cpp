// The retained and pending changes under another key.
#include "capture/transaction.hpp"
#include "catalog/object.hpp"
#include "core/mask.hpp"
#include "pg/row_store.hpp"
#include "store/ddl/rekeying.hpp"
#include "store/read/change_reader.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/split_updates.hpp"

namespace cdc::store {
namespace {

// One transaction's changes to one old key are replaced together. They are written in their true order, which their
// flags could no longer give once they are spread over several keys.
class ChangeRekeying {
public:
    explicit ChangeRekeying(const Rekeying& change)
        : change_(change), gained_(change.gained()), loses_columns_(!change.lost().empty()),
          layout_(change.to, pg::OpenRelation(change.to.change_table, AccessExclusiveLock)),
          columns_(pg::columns_of(change.to.change_table)), replaced_(replaced_columns()), rows_(columns_),
          shared_keys_(change.to) {}

    void run() {
        if (loses_columns_) {
            find_shared_keys();
        }
        if (loses_columns_ || updates_new_key()) {
            read_changes();
        }
        if (replaced_.size() > 0) {
            replace_rows();
            note_split_updates();
        }
        // The rows of this transaction are no longer just on the pages that it has noted.
        if (capture::own_batch(change_.to.id) != nullptr) {
            capture::batch_for(change_.to.id).file = InvalidOid;
        }
    }

private:
    using Changes = std::span<const Change>;

    Vector<pg::Column> replaced_columns() const {
        Vector<pg::Column> columns{{"hdr__lsn", {INT8OID}}, {"hdr__tx", {INT8OID}}};
        const Vector<pg::Column> key = change_.from.key();
        columns.insert(columns.end(), key.begin(), key.end());
        return columns;
    }

    Sql table() const { return pg::name_of(change_.to.change_table); }

    void note_split_updates() const {
        if (!gained_.empty()) {
            catalog::Object object = catalog::get_object(change_.to.id);
            object.options.set(has_split_updates, true);
            catalog::update_object(object);
        }
    }

    bool updates_new_key() const {
        const auto is_updated = [&](int i) { return is_in_mask(change_.from.columns[i]); };
        return !gained_.empty() &&
               pg::execute("SELECT FROM " + table() + " WHERE " + join_each(gained_, is_updated, " OR ") + " LIMIT 1",
                           {}, on_whole_store) > 0;
    }

    // The new keys that several old keys have had.
    void find_shared_keys() {
        const Sql both = join_each(change_.both_keys(), [](const pg::Column& c) { return Sql(Identifier{c.name}); });
        Vector<Oid> tables = change_.version_tables();
        tables.push_back(change_.to.change_table);
        const auto keys_in = [&](Oid each) { return "SELECT " + both + " FROM " + pg::name_of(each); };
        const Vector<int> indexes = change_.to.key_indexes();
        const capture::Image key = capture::Image::allocate(change_.to.columns.size());
        MemoryContext memory = CurrentMemoryContext;
        pg::for_each_row(
            sql("SELECT {key} FROM ({keys}) k GROUP BY {key} HAVING count(*) > 1 ORDER BY {key}",
                {{"key", column_list(change_.to.key_names())}, {"keys", join_each(tables, keys_in, " UNION ")}}),
            {}, on_whole_store, [&](const pg::Row& row) {
                for (int part = 0; const int i : indexes) {
                    key.values[i] = row.datum(part);
                    key.nulls[i] = row.is_null(part++);
                }
                const pg::InContext scope(memory);
                shared_keys_.add(key);
            });
    }

    bool changes_key(const Change& change) const {
        return change.before && change.after && std::any_of(gained_.begin(), gained_.end(), [&](int i) {
                   return !capture::same_value(change_.to.columns[i], change.before, change.after);
               });
    }

    // A row that came and went within a transaction may have had a namesake that stayed. A replay would take its
    // delete for the other's.
    bool is_passing_namesake(Changes changes) {
        return loses_columns_ && !changes.front().before && !changes.back().after &&
               std::ranges::any_of(changes, [&](const Change& each) { return shared_keys_.contains(each.image()); });
    }

    void read_changes() {
        const pg::LatestSnapshot snapshot;
        for (ChangeReader reader(change_.from, {.snapshot = snapshot, .with_own_changes = true}); reader.next();) {
            const pg::InContext scope(reader.memory());
            const Changes changes = reader.changes();
            const bool is_left_out = is_passing_namesake(changes);
            if (is_left_out || std::ranges::any_of(changes, [&](const Change& each) { return changes_key(each); })) {
                note_replaced(changes.front(), snapshot);
                if (!is_left_out) {
                    add_changes(changes);
                }
            }
        }
    }

    void note_replaced(const Change& first, Snapshot snapshot) {
        if (const Lsn lsn = first.commit.lsn; lsn == last_lsn) {
            tx_ = capture::own_batch(change_.to.id)->tx;
        } else if (capture::CommitScan commit(change_.to.id, {lsn - 1, lsn}, snapshot); commit.next()) {
            tx_ = commit.row().tx();
        }
        Vector<Datum> values{Int64GetDatum(first.commit.lsn), Int64GetDatum(tx_)};
        for (const int i : change_.from.key_indexes()) {
            values.push_back(first.image().values[i]);
        }
        Vector<bool> nulls(values.size(), false);
        replaced_.add(values.data(), nulls.data());
    }

    // Where the key also loses columns, a row may have passed through another row's new key on its way, so only its
    // net change is kept.
    void add_changes(Changes changes) {
        if (loses_columns_) {
            Change net = changes.back();
            net.before = changes.front().before;
            add_halves(net, true);
            return;
        }
        for (const Change& change : changes) {
            const bool is_first = &change == changes.data();
            change.before&& change.after && !changes_key(change) ? add_update(change, is_first)
                                                                 : add_halves(change, is_first);
        }
    }

    // The delete and the insert of a change of key keep the sequence number of their update.
    void add_halves(const Change& change, bool is_first) {
        if (change.before) {
            const bool moves = change.after || change.changes_key;
            add_row(row_of(change, capture::operation::remove, change.before,
                           (is_first ? capture::flag::replaces_original : 0) |
                               (moves ? capture::flag::changes_key : capture::flag::ends_row)));
        }
        if (change.after) {
            add_row(row_of(change, capture::operation::insert, change.after,
                           !change.before && change.changes_key ? capture::flag::changes_key : 0));
        }
    }

    void add_update(const Change& change, bool is_first) {
        const capture::Image row =
            row_of(change, capture::operation::update, change.after, is_first ? capture::flag::replaces_original : 0);
        row.values[layout_.mask] = change.mask.value;
        row.nulls[layout_.mask] = change.mask.isnull;
        bool needs_own_row = !layout_.old_values_fit;
        for (const catalog::StoredColumn& column : change_.to.columns) {
            const int i = column.ordinal - 1;
            if (change.updates(column.ordinal) && layout_.old_values_fit && layout_.old_values[i] >= 0) {
                row.values[layout_.old_values[i]] = change.before.values[i];
                row.nulls[layout_.old_values[i]] = change.before.nulls[i];
            } else if (change.updates(column.ordinal) && column.key_position == 0) {
                needs_own_row = true;
            }
        }
        if (needs_own_row) {
            const capture::Image before = row_of(change, capture::operation::before, change.before, 0);
            before.values[layout_.operation] = CharGetDatum(capture::operation::before);
            add_row(before);
        }
        add_row(row);
    }

    // By the positions of the change table.
    capture::Image row_of(const Change& change, char operation, const capture::Image& image, int flags) const {
        const capture::Image row = capture::Image::allocate(layout_.width);
        const auto set = [&](int position, Datum value, bool is_null = false) {
            row.values[position] = value;
            row.nulls[position] = is_null;
        };
        const bool was_found = change.operation != capture::operation::fired(change.operation);
        set(layout_.tx, Int64GetDatum(tx_));
        set(layout_.sequence, Int32GetDatum(change.sequence));
        set(layout_.operation, CharGetDatum(was_found ? capture::operation::found(operation) : operation));
        set(layout_.flags, Int16GetDatum(flags | (change.lacks_values ? capture::flag::lacks_values : 0)));
        for (std::size_t i = 0; i < layout_.values.size(); ++i) {
            set(layout_.values[i], image.values[i], image.nulls[i]);
        }
        return row;
    }

    void add_row(const capture::Image& row) {
        const capture::Image present = capture::Image::allocate(columns_.size());
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            present.values[i] = row.values[columns_[i].position];
            present.nulls[i] = row.nulls[columns_[i].position];
        }
        rows_.add(present.values, present.nulls);
    }

    // The new rows may point to the large values of the old ones, which one statement can still read.
    void replace_rows() {
        const std::array more{rows_.as_table("added").rows};
        const pg::QueryOptions options{
            .see = pg::See::latest, .rows = replaced_.as_table("replaced").rows, .more_rows = more};
        pg::execute(sql(R"(
            WITH gone AS (DELETE FROM {changes} c USING replaced r WHERE c.hdr__tx = r.hdr__tx AND {same_key})
            INSERT INTO {changes} SELECT * FROM added ORDER BY hdr__tx, hdr__sequence)",
                        {{"changes", table()}, {"same_key", pg::same_key(change_.from.key(), "c", "r")}}),
                    {}, options);
        const Sql counts = sql(R"(
            SELECT r.hdr__lsn, count(c.hdr__tx) FROM (SELECT DISTINCT hdr__lsn, hdr__tx FROM replaced) r
            LEFT JOIN {changes} c ON c.hdr__tx = r.hdr__tx GROUP BY 1)",
                               {{"changes", table()}});
        pg::for_each_row(counts, {}, options, [&](const pg::Row& row) {
            if (row.get<int64>(0) == last_lsn) {
                capture::batch_for(change_.to.id).changes = row.get<int64>(1);
            } else {
                catalog::execute("UPDATE cdc.commits SET changes = $3 WHERE object_id = $1 AND lsn = $2",
                                 {change_.to.id, row.get<int64>(0), row.get<int64>(1)});
            }
        });
    }

    const Rekeying& change_;
    Vector<int> gained_;
    bool loses_columns_;
    capture::ChangeLayout layout_; // under the new key
    Vector<pg::Column> columns_;   // of the change table
    pg::RowStore replaced_;        // the transaction and the old key of the changes that go
    pg::RowStore rows_;            // what takes their place
    KeySet shared_keys_;
    int64 tx_ = 0; // of the changes that are being replaced
};

} // namespace

void rekey_changes(const Rekeying& change) {
    ChangeRekeying(change).run();
}

} // namespace cdc::store
