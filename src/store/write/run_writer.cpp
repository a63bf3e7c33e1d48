#include "store/write/run_writer.hpp"

#include "catalog/object.hpp"
#include "core/names.hpp"
#include "generated/generate.hpp"
#include "pg/error.hpp"
#include "store/schema/method.hpp"
#include "store/schema/task.hpp"
#include "store/views/objects.hpp"
#include "store/views/row_security.hpp"

extern "C" {
#include "access/detoast.h"
#include "catalog/pg_publication.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;

// About the size from which the server stores a value out of line.
bool is_large(Datum value) {
    constexpr std::size_t least_bytes = 2000;
    return toast_datum_size(value) >= least_bytes;
}

// A subscriber has neither the new table nor the views that read it.
bool is_published(Oid table) {
    PublicationDesc publication;
    RelationBuildPublicationDesc(pg::OpenRelation(table, AccessShareLock), &publication);
    return publication.pubactions.pubinsert || publication.pubactions.pubupdate;
}

// Whoever reads closed versions must learn of the runs first. Apply waits for none of them.
bool try_lock_history(const Instance& instance) {
    return std::ranges::all_of(
        std::array{catalog::find_relation(instance.id, role::history_view),
                   catalog::find_relation(instance.id, role::live_history_view), instance.prior_table},
        [](Oid relation) {
            return relation == InvalidOid || ConditionalLockRelationOid(relation, AccessExclusiveLock);
        });
}

QualifiedName name_for_runs(const catalog::Object& object, int ordinal) {
    const catalog::Object task = catalog::get_object(object.task);
    for (String part = text("values_{}", ordinal);; part += '_') {
        if (QualifiedName name = internal_name(task, object.options.text("view_name"), part.c_str());
            pg::find_relation(name) == InvalidOid) {
            return name;
        }
    }
}

// Creates a column's table of runs. Nothing if it can't now: values are then copied, and a later apply tries again.
std::optional<SharedColumn> begin_sharing(const Instance& instance, int index) {
    if (is_published(instance.current_table) || (instance.keeps_history() && is_published(instance.prior_table))) {
        return std::nullopt;
    }
    SharedColumn column{};
    const ErrorData* error = pg::attempt([&] {
        if (!try_lock_history(instance)) {
            pg::fail(ERRCODE_LOCK_NOT_AVAILABLE, "its history is in use");
        }
        const catalog::Object object = catalog::get_object(instance.id);
        column = create_runs(instance, index, name_for_runs(object, index + 1));
        protect_like_store(instance, column.table);
        refresh_history_views(object, instance);
    });
    if (error != nullptr) {
        pg::report(error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ? DEBUG1 : WARNING, error->sqlerrcode,
                   text("pg_cdc copies the large values of {} for now: {}", pg::display_name(instance.current_table),
                        error->message));
        return std::nullopt;
    }
    return column;
}

} // namespace

// A key's last run is held until the next key needs the column, since a statement can write a row only once.
struct RunWriter::Column {
    Column(const Instance& instance, const SharedColumn& shared, Snapshot snapshot)
        : index(shared.index), runs(instance, shared, snapshot), writer(shared.table) {}

    void write() {
        if (std::exchange(is_changed, false)) {
            const pg::NewRow row = writer.row();
            runs.write(row, key, *run);
            is_stored ? writer.update(runs.slot(), row) : writer.insert(row);
        }
    }

    int index;
    Runs runs;
    pg::TableWriter writer;
    pg::Scratch key_memory;
    capture::Image key;
    std::optional<Run> run;
    bool is_stored = false;
    bool is_changed = false;
};

RunWriter::RunWriter(const Instance& instance, Snapshot snapshot)
    : instance_(instance), snapshot_(snapshot), keys_(instance) {
    for (const catalog::StoredColumn& column : instance.columns) {
        if (column.length == -1 && column.key_position == 0) {
            candidates_.push_back(column.ordinal - 1);
        }
    }
    for (const SharedColumn& shared : shared_columns(instance)) {
        add(shared);
        if (!contains(candidates_, shared.index)) {
            candidates_.push_back(shared.index);
        }
    }
    taken_.reserve(candidates_.size());
    columns_.reserve(candidates_.size());
}

RunWriter::~RunWriter() {
    std::for_each(columns_.rbegin(), columns_.rend(), [](Column* column) { column->~Column(); });
}

RunWriter::Column* RunWriter::add(const SharedColumn& shared) {
    const pg::InContext scope(memory_);
    return columns_.emplace_back(pg::make<Column>(instance_, shared, snapshot_));
}

// An ignored column changes between versions, and only commit times of this server order that safely among them. A
// transform rewrites its versions, which is why those hold their own values.
bool RunWriter::may_share(const catalog::StoredColumn& column) const {
    return column.length == -1 && !column.dropped && !instance_.is_derived() &&
           (!column.ignored || method_of(instance_).can_compare());
}

RunWriter::Column* RunWriter::column_for(int index, bool is_worth_sharing) {
    for (Column* column : columns_) {
        if (column->index == index) {
            return column;
        }
    }
    if (!is_worth_sharing || !may_begin_) {
        return nullptr;
    }
    const std::optional<SharedColumn> shared = begin_sharing(instance_, index);
    may_begin_ = shared.has_value();
    return shared ? add(*shared) : nullptr;
}

void RunWriter::move_to(Column& column, const capture::Image& key) {
    if (column.key && keys_.same(column.key, key)) {
        return;
    }
    column.write();
    column.key_memory.reset();
    const pg::InContext scope(column.key_memory);
    column.key = capture::Image::allocate(instance_.columns.size());
    for (const int i : instance_.key_indexes()) {
        column.key.nulls[i] = key.nulls[i];
        column.key.values[i] =
            key.nulls[i] ? 0 : datumCopy(key.values[i], instance_.columns[i].by_value, instance_.columns[i].length);
    }
    column.run = column.runs.find(column.key, DT_NOEND);
    column.is_stored = column.run.has_value();
}

bool RunWriter::extend(Column& column, const capture::Image& key, TimestampTz time, bool for_version) {
    move_to(column, key);
    if (column.run && time < column.run->last + (column.run->is_open ? 0 : 1)) {
        return false;
    }
    if (!column.run || !column.run->is_open) {
        column.run = Run{time, time};
        column.is_stored = false;
    }
    column.run->last = time;
    column.run->has_versions |= for_version;
    column.is_changed = true;
    return true;
}

void RunWriter::close(Column& column, const capture::Image& key, NullableDatum value) {
    move_to(column, key);
    if (column.run && column.run->is_open) {
        column.run->is_open = false;
        column.run->value = value;
        column.is_changed = true;
        column.write();
    }
}

bool RunWriter::take(const Omission& omission) {
    if (!may_share(omission.column) || !is_large(omission.value)) {
        return false;
    }
    Column* column = column_for(omission.column.ordinal - 1, omission.stays);
    return column != nullptr && extend(*column, omission.key, omission.commit.time, false);
}

// A delete closes every run, since retention takes a deleted key from the current table. So does a step without an old
// row: someone has removed that, and the run must not take the new row's value for it.
void RunWriter::follow(const Step& step) {
    taken_.clear();
    for (const int i : candidates_) {
        const bool had_value = step.before && !step.before.nulls[i];
        const bool was_large = had_value && instance_.columns[i].length == -1 && is_large(step.before.values[i]);
        if (!was_large && columns_.empty()) {
            continue;
        }
        const auto stays = [&] {
            return step.before && !step.deletes && capture::same_value(instance_.columns[i], step.before, step.after);
        };
        const bool can_take =
            was_large && step.closes_version && instance_.keeps_history() && may_share(instance_.columns[i]);
        Column* column = column_for(i, false);
        if (column == nullptr && can_take && may_begin_) {
            column = column_for(i, stays());
        }
        if (column != nullptr && can_take && extend(*column, step.after, step.time, true)) {
            taken_.push_back(i);
        }
        if (column != nullptr && !stays()) {
            close(*column, step.after, {had_value ? step.before.values[i] : 0, !had_value});
        }
    }
}

void RunWriter::finish() {
    std::for_each(columns_.rbegin(), columns_.rend(), [](Column* column) {
        column->write();
        column->writer.finish();
    });
}

void identify_by_key(const Instance& instance) {
    if (!XLogLogicalInfoActive() ||
        pg::OpenRelation(instance.current_table, AccessShareLock)->rd_rel->relreplident != REPLICA_IDENTITY_FULL ||
        shared_columns(instance).empty() || is_published(instance.current_table)) {
        return;
    }
    pg::attempt([&] {
        if (ConditionalLockRelationOid(instance.current_table, AccessExclusiveLock)) {
            generated::run_as_owner(instance.current_table,
                                    sql("ALTER TABLE {table} REPLICA IDENTITY USING INDEX {index}",
                                        {{"table", pg::name_of(instance.current_table)},
                                         {"index", Identifier{get_rel_name(key_index_of(instance))}}}));
        }
    });
}

} // namespace cdc::store
