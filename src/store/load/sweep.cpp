#include "store/load/sweep.hpp"

#include "store/read/page_hints.hpp"
#include "store/schema/current_rows.hpp"
#include "store/schema/source.hpp"

namespace cdc::store {
namespace {

constexpr int64 shortest_piece = USECS_PER_SEC / 8;
constexpr int64 longest_piece = USECS_PER_SEC / 2;
constexpr int64 fewest_piece_rows = 16;
constexpr int64 most_piece_rows = 200000;

namespace sweep_column {
enum { instance, kind, last_key, stamp, noted, rows_done, rows_expected, piece_rows };
} // namespace sweep_column

// The catalog lacks cdc.sweeps until ALTER EXTENSION UPDATE has run.
bool catalog_has_sweeps() {
    return catalog::has_column("sweeps", "object_id");
}

void visit_sweeps(ObjectId instance, Snapshot snapshot, pg::RowVisitor visit) {
    if (catalog_has_sweeps()) {
        catalog::scan("sweeps", "sweeps_pkey", Int32GetDatum(instance), snapshot, visit);
    }
}

} // namespace

bool works_in_pieces(const catalog::Instance& instance) {
    const Vector<pg::Column> key = instance.key();
    return has_unique_key(instance) && KeyOrder(instance).has_index_on(instance.source) &&
           std::all_of(key.begin(), key.end(),
                       [](const pg::Column& part) { return has_plain_constants(part.type.base().type); });
}

void plan_for_pieces(const pg::LocalSettings& settings) {
    settings.set("enable_seqscan", "off");
    settings.set("jit", "off");
    settings.set("max_parallel_workers_per_gather", "0");
}

// The index is missing if the table was partitioned further after its load, or version 0.1.0 loaded it.
KeyOrder order_for(const catalog::Instance& instance, const Mark& mark) {
    index_key_parts(instance, mark.scope.parts);
    return KeyOrder(instance, mark.cause == MarkCause::attached ? Vector<int32>() : mark.scope.parts);
}

// The keys may be in another order once their index has been built anew, as by a restore. Each sweep can then go over
// the keys that are done without writing anything.
Sweep::Sweep(const catalog::Instance& instance, const char* kind)
    : instance_(instance.id), kind_(kind), stamp_(file_stamp(key_index_of(instance))), budget_(shortest_piece) {
    visit_sweeps(instance.id, SnapshotSelf, [&](const pg::Row& row) {
        if (row.get<String>(sweep_column::kind) != kind) {
            return;
        }
        is_new = false;
        const bool is_valid = row.get<int64>(sweep_column::stamp) == stamp_;
        last_key = is_valid ? row.get<Strings>(sweep_column::last_key) : Strings();
        noted = is_valid ? row.get<int64>(sweep_column::noted) : no_lsn;
        rows_done = is_valid || StringView(kind) == load ? row.get<int64>(sweep_column::rows_done) : 0;
        rows_expected = row.get<double>(sweep_column::rows_expected);
        piece_rows = row.get<int64>(sweep_column::piece_rows);
    });
}

bool Sweep::exists(ObjectId instance, const char* kind) {
    bool found = false;
    visit_sweeps(instance, SnapshotSelf,
                 [&](const pg::Row& row) { found |= row.get<String>(sweep_column::kind) == kind; });
    return found;
}

void Sweep::remove(ObjectId instance, const char* kind) {
    if (exists(instance, kind)) {
        catalog::execute("DELETE FROM cdc.sweeps WHERE object_id = $1 AND kind = $2", {instance, kind});
    }
}

void Sweep::begin_rows() {
    const TimestampTz began = std::exchange(rows_began_, GetCurrentTimestamp());
    budget_ = std::clamp(2 * (rows_began_ - began), shortest_piece, longest_piece);
}

void Sweep::pace_by(int64 rows) {
    const int64 fitting = rows * budget_ / std::max<int64>(GetCurrentTimestamp() - rows_began_, 1);
    piece_rows = std::clamp(std::min(fitting, 4 * piece_rows), fewest_piece_rows, most_piece_rows);
}

void Sweep::save() const {
    catalog::execute(R"(
        INSERT INTO cdc.sweeps VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (object_id, kind)
        DO UPDATE SET (last_key, stamp, noted, rows_done, rows_expected, piece_rows) = ($3, $4, $5, $6, $7, $8))",
                     {instance_, kind_, last_key, stamp_, noted, rows_done, rows_expected, piece_rows});
}

void forget_key_texts(ObjectId instance) {
    if (catalog_has_sweeps()) {
        catalog::execute("UPDATE cdc.sweeps SET stamp = 0 WHERE object_id = $1", {instance});
        widen_marks(instance);
    }
}

std::optional<SweepProgress> sweep_progress(ObjectId instance, Snapshot snapshot) {
    constexpr double nearly_done = 0.99;
    std::optional<SweepProgress> progress;
    visit_sweeps(instance, snapshot, [&](const pg::Row& row) {
        const auto done = row.get<int64>(sweep_column::rows_done);
        const auto expected = static_cast<int64>(row.get<double>(sweep_column::rows_expected));
        progress = {
            std::min(static_cast<double>(done) / static_cast<double>(std::max<int64>(expected, 1)), nearly_done),
            text("its {} has done {}{} rows", row.get<String>(sweep_column::kind), done,
                 expected > done ? text(" of about {}", expected) : String())};
    });
    return progress;
}

} // namespace cdc::store
