#include "store/load/forget_rows.hpp"

#include "capture/commit_times.hpp"
#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "pg/instants.hpp"
#include "store/schema/key_order.hpp"
#include "store/schema/marks.hpp"
#include "store/schema/shared_values.hpp"
#include "store/schema/shipped_past.hpp"
#include "pg/memory.hpp"

namespace cdc::store {
namespace {

// The open versions of a removed partition's keys. A key that the source has again goes on with its history. A key
// that had been deleted goes too, unless it may have been another partition's.
Sql departed_versions(const catalog::Instance& instance, const Mark& mark, const Sql& condition) {
    const Sql versions = sql(R"(
        SELECT ctid AS hdr__place, hdr__from_timestamp, {key} FROM {current}
        WHERE hdr__from_timestamp <= {removed_at} AND ({is_exact} OR hdr__operation NOT IN ('D', 'd')))",
                             {{"key", column_list(instance.key_names())},
                              {"current", pg::name_of(instance.current_table)},
                              {"removed_at", pg::instant_literal(mark.lsn)},
                              {"is_exact", mark.scope.is_exact ? Sql("true") : Sql("false")}});
    return sql("SELECT * FROM ({stored}) c WHERE NOT EXISTS (SELECT FROM ({source}) s WHERE {same_key})",
               {{"stored", rows_where(instance, versions, condition)},
                {"source", rows_where(instance, keys_of(instance, instance.source), condition)},
                {"same_key", pg::same_key(instance.key(), "c", "s")}});
}

constexpr pg::QueryOptions as_owner_now{.see = pg::See::latest, .as_table_owner = true};

// A model would take a changed key without versions for a deleted one. Not every change has made a version, but those
// that have are found without reading the model's backlog.
bool has_unread_changes(const catalog::Instance& instance, const Mark& mark, Lsn read) {
    const auto finds_any = [&](const Sql& query) { return pg::execute(query + " LIMIT 1", {}, as_owner_now) > 0; };
    if (read >= mark.lsn) {
        return false;
    }
    const Sql changes =
        sql("SELECT * FROM cdc.changed_keys({instance}, {read}, {removed}) c ({key}, hdr__since timestamptz)",
            {{"instance", instance.id},
             {"read", read},
             {"removed", mark.lsn},
             {"key", join_each(instance.key(), [](const pg::Column& part) {
                  return pg::Column{.name = part.name, .type = part.type.base()}.declaration();
              })}});
    return finds_any(departed_versions(instance, mark, mark.scope.condition) + " AND hdr__from_timestamp > " +
                     pg::instant_literal(read)) ||
           finds_any(rows_where(instance, changes, mark.scope.condition));
}

// The rows are chosen once for all three tables, since the source may get one of their keys again at any moment.
// Returns whether there may be more.
bool remove_some_departed(const catalog::Instance& instance, const Mark& mark, const Sql& condition) {
    constexpr int32 most_rows = 250000;
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const Sql find = sql("SELECT places::text, cardinality(places) FROM (SELECT ARRAY(SELECT hdr__place FROM "
                         "({versions}) v LIMIT {rows}) OFFSET 0) a (places)",
                         {{"versions", departed_versions(instance, mark, condition)}, {"rows", most_rows}});
    const pg::Row found = pg::query(find, {}, as_owner_now).front();
    const Sql rows = sql("{current} WHERE ctid = ANY ({places}::tid[])",
                         {{"current", pg::name_of(instance.current_table)}, {"places", Literal{found.get<String>(0)}}});
    const Sql keys = "SELECT " + column_list(instance.key_names()) + " FROM " + rows;
    set_aside_for_sinks(instance, keys, mark.lsn);
    release_runs(instance, keys, capture::expired_time(catalog::require_cursor(instance.id, pg::LatestSnapshot())) + 1);
    if (instance.keeps_history()) {
        pg::execute(sql(R"(
            DELETE FROM {prior} WHERE ctid = ANY (ARRAY(
                SELECT p.ctid FROM ({keys}) k, LATERAL (SELECT ctid FROM {prior} p WHERE {same_key} OFFSET 0) p)))",
                        {{"prior", pg::name_of(instance.prior_table)},
                         {"keys", keys},
                         {"same_key", pg::same_key(instance.key(), "p", "k")}}),
                    {}, as_owner_now);
    }
    pg::execute("DELETE FROM " + rows, {}, as_owner_now);
    return found.get<int32>(1) == most_rows;
}

// For the readers that would look for the version that a retained change has made.
void note_loss(ObjectId instance, const Mark& mark) {
    note_forgotten(instance, mark.lsn);
    catalog::Cursor cursor = catalog::require_cursor(instance, pg::LatestSnapshot());
    if (cursor.unversioned_lsn < mark.lsn) {
        cursor.unversioned_lsn = mark.lsn;
        catalog::write_cursor(instance, cursor);
    }
}

enum class Forgetting { waits, goes_on, is_done };

Forgetting forget_piece(const catalog::Instance& instance, Mark mark, Lsn read_by_models, Pace pace,
                        KeyVisitor before) {
    const pg::RunAs owner(instance.owner());
    owner.settings().pin_formats();
    Sweep sweep(instance, Sweep::forgetting);
    mark.scope = lock_scope(instance, mark.scope);
    catalog::hold_tables(instance.id);
    const KeyOrder order = order_for(instance, mark);
    plan_for_pieces(owner.settings());
    if (sweep.is_new && has_unread_changes(instance, mark, read_by_models)) {
        return Forgetting::waits;
    }
    if (sweep.is_new) {
        before(departed_versions(instance, mark, mark.scope.condition));
    }
    const Sql rest = mark.scope.condition + " AND " + order.above(sweep.last_key);
    sweep.last_key = pace == Pace::one_piece && works_in_pieces(instance)
                         ? order.key_at(sweep.piece_rows, instance.current_table, rest)
                         : Strings();
    sweep.begin_rows();
    note_loss(instance.id, mark);
    while (remove_some_departed(instance, mark, rest + " AND " + order.up_to(sweep.last_key))) {
        CHECK_FOR_INTERRUPTS();
    }
    if (sweep.last_key.empty()) {
        Sweep::remove(instance.id, Sweep::forgetting);
        return Forgetting::is_done;
    }
    sweep.rows_expected = mark.scope.rows;
    sweep.rows_done += sweep.piece_rows;
    sweep.pace_by(sweep.piece_rows);
    sweep.save();
    return Forgetting::goes_on;
}

} // namespace

bool forget_partitions(const catalog::Instance& instance, ReadThrough read, Pace pace, KeyVisitor before) {
    for (const Mark& mark : marks_to_forget(instance.id)) {
        const Forgetting outcome = mark.lsn != no_lsn && mark.lsn <= read.by_store
                                       ? forget_piece(instance, mark, read.by_models, pace, before)
                                       : Forgetting::waits;
        if (outcome == Forgetting::is_done) {
            clear_mark_to_forget(instance.id, mark);
        }
        if (outcome != Forgetting::is_done || pace == Pace::one_piece) {
            return outcome != Forgetting::waits;
        }
    }
    return false;
}

} // namespace cdc::store
