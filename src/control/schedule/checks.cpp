#include "control/schedule/checks.hpp"

#include "catalog/dependencies.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/scan.hpp"
#include "store/health/health.hpp"

namespace cdc::control {
namespace {

constexpr std::size_t tables_per_turn = 8;

// A new process starts anywhere, so that short sessions don't all check the same tables.
ObjectId first_to_check(Snapshot snapshot) {
    pg::IndexScan instances(catalog::relation("instances"), catalog::relation("instances_pkey"), snapshot);
    instances.seek({});
    return instances.next(BackwardScanDirection)
               ? static_cast<ObjectId>(GetCurrentTimestamp() % instances.row().get<int32>(0))
               : 0;
}

Vector<ObjectId> next_tables() {
    static std::optional<ObjectId> last_checked;
    const pg::LatestSnapshot snapshot;
    const ObjectId start = last_checked ? *last_checked : first_to_check(snapshot);
    Vector<ObjectId> tables;
    for (const StrategyNumber side : {BTGreaterStrategyNumber, BTLessEqualStrategyNumber}) {
        pg::IndexScan instances(catalog::relation("instances"), catalog::relation("instances_pkey"), snapshot);
        instances.seek({{0, side, Int32GetDatum(start)}});
        while (tables.size() < tables_per_turn && instances.next()) {
            last_checked = tables.emplace_back(instances.row().get<int32>(0));
        }
    }
    return tables;
}

} // namespace

void check_table(ObjectId table) {
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    if (catalog::transform_of(table) == 0) {
        store::check_health(table);
    }
}

void check_next_tables() {
    const Vector<ObjectId> tables = next_tables();
    std::for_each(tables.begin(), tables.end(), check_table);
}

} // namespace cdc::control
