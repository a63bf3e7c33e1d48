// cdc_audit_log: choosing the tables, and putting their entries in commit order.
#include "store/audit/audit.hpp"

#include "catalog/subscribed.hpp"
#include "store/audit/access.hpp"
#include "store/audit/table_log.hpp"
#include "store/live/live_check.hpp"
#include "store/schema/method.hpp"
#include "catalog/dependencies.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "utils/resowner.h"
#include "utils/rls.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"
}

namespace cdc::store {
namespace audit {
namespace {

// Sorts the rows of the result, spilling beyond work_mem. It keeps what subtransactions add.
class SortedLog {
public:
    SortedLog() {
        Vector<pg::Column> columns;
        for (const Oid type : {INT8OID, TIMESTAMPTZOID, TEXTOID, TEXTOID, JSONBOID, JSONBOID, JSONBOID, TEXTARRAYOID,
                               TEXTOID, TEXTOID, INT4OID}) {
            columns.push_back({"", {type}});
        }
        TupleDesc shape = pg::shape_with(columns);
        Vector<AttrNumber> numbers;
        Vector<Oid> orderings;
        for (const Field field : {time, lsn, sequence, instance, key}) {
            numbers.push_back(static_cast<AttrNumber>(field + 1));
            orderings.push_back(lookup_type_cache(columns[field].type.type, TYPECACHE_LT_OPR)->lt_opr);
        }
        Vector<Oid> collations(numbers.size(), C_COLLATION_OID);
        Vector<bool> nulls_first(numbers.size(), true);
        input_ = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
        sort_ = tuplesort_begin_heap(shape, static_cast<int>(numbers.size()), numbers.data(), orderings.data(),
                                     collations.data(), nulls_first.data(), work_mem, nullptr, TUPLESORT_NONE);
    }

    int64 size() const { return size_; }

    void add(const catalog::Object& table, const Entry& entry, const EntryJson& json) {
        ExecClearTuple(input_);
        const auto set = [&](Field field, const pg::Value& value) {
            input_->tts_values[field] = value.datum;
            input_->tts_isnull[field] = value.is_null;
        };
        set(lsn, {INT8OID, Int64GetDatum(entry.lsn), entry.lsn == no_lsn});
        set(time, pg::Timestamp{entry.time});
        set(instance, table.name);
        set(operation, StringView(&entry.operation, 1));
        set(key, json.key);
        set(old_row, json.old_row);
        set(new_row, json.new_row);
        set(changed_columns, json.changed_columns);
        set(login, {TEXTOID, entry.login.value, entry.login.isnull});
        set(actor, {TEXTOID, entry.actor.value, entry.actor.isnull});
        set(sequence, entry.sequence);
        // A temporary file would otherwise end with the subtransaction.
        ResourceOwner inner = std::exchange(CurrentResourceOwner, owner_);
        tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
        CurrentResourceOwner = inner;
        ++size_;
    }

    void finish(const pg::ResultSet& result) const {
        TupleTableSlot* row = MakeSingleTupleTableSlot(input_->tts_tupleDescriptor, &TTSOpsMinimalTuple);
        tuplesort_performsort(sort_);
        while (tuplesort_gettupleslot(sort_, true, false, row, nullptr)) {
            CHECK_FOR_INTERRUPTS();
            slot_getallattrs(row);
            result.add(row->tts_values, row->tts_isnull);
        }
        ExecDropSingleTupleTableSlot(row);
        ExecDropSingleTupleTableSlot(input_);
        tuplesort_end(sort_);
    }

private:
    // The result's columns, and one more.
    enum Field { lsn, time, instance, operation, key, old_row, new_row, changed_columns, login, actor, sequence };

    ResourceOwner owner_ = CurrentResourceOwner;
    TupleTableSlot* input_ = nullptr;
    Tuplesortstate* sort_ = nullptr;
    int64 size_ = 0;
};

// The tables that have a commit in a range. Those whose commit rows of that range may have expired, and the remote
// ones, whose LSNs are not their times, are added. A transaction's commit rows tell whether all of them are left.
Set<ObjectId> tables_active_in(capture::Range range, bool is_one_lsn) {
    Set<ObjectId> tables;
    std::size_t expected = 0;
    for (capture::CommitScan commits(std::nullopt, range, GetActiveSnapshot()); commits.next();) {
        CHECK_FOR_INTERRUPTS();
        if (commits.row().changes() > 0 && commits.row().tables() > 0) {
            tables.insert(commits.row().instance());
            expected = std::max<std::size_t>(expected, commits.row().tables());
        }
    }
    if (is_one_lsn && !tables.empty() && tables.size() >= expected) {
        return tables;
    }
    for (const pg::Row& row :
         catalog::query("SELECT object_id FROM cdc.cursors WHERE min_lsn - 1 > $1", {range.after})) {
        tables.insert(row.get<int32>(0));
    }
    if (!is_one_lsn) {
        tables.merge(catalog::subscribed_tables());
        for (const pg::Row& row :
             catalog::query("SELECT object_id, capture FROM cdc.instances WHERE capture <> 'trigger'")) {
            if (!method_named(row.get<String>(1)).has_local_times(row.get<int32>(0))) {
                tables.insert(row.get<int32>(0));
            }
        }
    }
    return tables;
}

Vector<catalog::Object> tables_to_read(const AuditRequest& request) {
    if (request.table) {
        return {*request.table};
    }
    if (!request.lsn && request.from_time <= no_lsn) {
        return catalog::objects_of_kind(catalog::kind::table);
    }
    const capture::Range range = request.lsn ? capture::Range{std::max(*request.lsn, no_lsn) - 1, *request.lsn}
                                             : capture::Range{request.from_time - 1, request.to_time};
    Vector<catalog::Object> tables;
    for (const ObjectId id : tables_active_in(range, request.lsn.has_value())) {
        if (std::optional<catalog::Object> table = catalog::find_object(id);
            table && table->kind == catalog::kind::table) {
            tables.push_back(std::move(*table));
        }
    }
    return tables;
}

// A stale table's log is right as far as it goes, so the doubt is of no interest. Looking for one refuses a snapshot
// from which a schema change has hidden the store.
void add_table(const catalog::Object& table, const AuditRequest& request, SortedLog& log) {
    if (!request.table && catalog::transform_of(table.id) != 0) {
        return; // nobody has changed its rows
    }
    const Rights rights(table.id);
    if (!rights.reads_log) {
        if (request.table) {
            refuse_past(table, table.options.flag("history") ? "_history" : "_changes");
        }
        return;
    }
    const catalog::Instance instance = catalog::get_instance(table.id);
    find_doubt(instance, GetActiveSnapshot(), false);
    show_entries(
        table, instance,
        [&](EntryVisitor visit) { read_table_log(Wanted(instance, request), rights.reads_changes, visit); },
        [&](const Entry& entry, const EntryJson& json) { log.add(table, entry, json); });
}

// Each table is read in a subtransaction, whose end releases its locks: those of thousands would fill the lock table.
// Among all tables, one that was dropped meanwhile, or whose policies can't be applied, doesn't stop the others.
void add_table_and_unlock(const catalog::Object& table, const AuditRequest& request, SortedLog& log) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    const int64 size_before = log.size();
    ErrorData* error = pg::try_out([&] { add_table(table, request, log); });
    if (error == nullptr) {
        return;
    }
    const bool may_leave_out = !request.table && log.size() == size_before;
    if (may_leave_out && error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE && row_security) {
        pg::report(WARNING, ERRCODE_WARNING, text("the audit log leaves out {}: {}", table.display(), error->message),
                   {.detail = error->detail == nullptr ? "" : error->detail});
    } else if (!may_leave_out || catalog::find_object(table.id)) {
        ReThrowError(error);
    }
}

} // namespace
} // namespace audit

void write_audit_log(const AuditRequest& request, const pg::ResultSet& result) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    audit::SortedLog log;
    for (const catalog::Object& table : audit::tables_to_read(request)) {
        audit::add_table_and_unlock(table, request, log);
    }
    log.finish(result);
}

} // namespace cdc::store
