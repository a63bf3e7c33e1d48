#include "cube/maintain/refresh.hpp"

#include "cube/maintain/cells.hpp"
#include "cube/maintain/aggregate_selection.hpp"
#include "cube/maintain/cube.hpp"
#include "cube/maintain/signs.hpp"
#include "model/kind/request.hpp"
#include "model/engine/table.hpp"
#include "pg/expression.hpp"
#include "catalog/progress.hpp"

namespace cdc::cube {
namespace {

// When the changes exceed both limits, reading the journal once for each table costs more than refilling the cube.
constexpr double many_changes = 100000;
constexpr double share_worth_refilling = 0.5;

Vector<ObjectId> inputs_of(const Cube& cube) {
    Set<ObjectId> inputs{cube.fact.id};
    for (const Dimension& dimension : cube.dimensions) {
        if (dimension.is_parent_child()) {
            inputs.insert(dimension.id);
        }
    }
    return {inputs.begin(), inputs.end()};
}

void mark_inputs_read(ObjectId cube) {
    for (const ObjectId input : catalog::dependencies_of(cube)) {
        model::Unread(cube, input).mark_read();
    }
}

// Until autovacuum comes to a dimension that was empty at first, the planner takes any slice of it for a row or two.
void analyze_new_dimensions(const Cube& cube) {
    for (const Dimension& dimension : cube.dimensions) {
        if (!dimension.is_attribute && pg::OpenRelation(dimension.table, AccessShareLock)->rd_rel->reltuples < 0 &&
            pg::acts_for(pg::owner_of(dimension.table))) {
            model::analyze_unless_busy(dimension.table);
        }
    }
}

// The facts for the cube's own table, and for an aggregate the smallest of the tables that came before it.
Source source_for(const Cube& cube, const Vector<Cuboid>& earlier, Combination dimensions) {
    return earlier.empty() ? Source::facts(cube.filtered(pg::name_of(cube.star.table)))
                           : Source::cells(smallest_covering(earlier, dimensions));
}

// Moves the cells of the versions whose signs have changed, in the aggregates that leave their dimension out.
void follow_signs(const Cube& cube, std::size_t index, Vector<CellWriter>& writers) {
    const Dimension& dimension = cube.dimensions[index];
    const model::Unread unread(cube.object.id, dimension.id);
    if (!unread.any() && !unread.must_start_over()) {
        return;
    }
    const model::Unread* changes = unread.must_start_over() ? nullptr : &unread;
    const pg::Row changed = pg::query(sql(R"(
            SELECT count(*), array_agg(key) FILTER (WHERE EXISTS (SELECT FROM {own} r WHERE {key} = changed.key))
            FROM ({changed}) changed)",
                                          {{"own", pg::name_of(cube.table())},
                                           {"key", column_of("r", dimension.fact_column)},
                                           {"changed", changed_signs(cube, dimension, changes)}}))
                                .front();
    if (changed.get<int64>(0) == 0) {
        return;
    }
    Source moved = Source::cells(writers.front().cuboid());
    moved.condition = column_of("r", dimension.fact_column) + " = ANY ($1)";
    const auto move_cells = [&](void (CellWriter::*write)(const Source&, pg::Parameters)) {
        for (CellWriter& writer : writers) {
            if (!changed.is_null(1) && !covers(writer.cuboid().dimensions, only(index))) {
                (writer.*write)(moved, {{INT8ARRAYOID, changed.datum(1)}});
            }
        }
    };
    move_cells(&CellWriter::subtract);
    store_signs(cube, dimension, changes);
    move_cells(&CellWriter::add);
}

struct FactChanges {
    int64 came = 0;
    int64 went = 0;
};

FactChanges count_changes(const model::Unread& facts) {
    if (!facts.any()) {
        return {};
    }
    const pg::Row counts =
        pg::query("SELECT count(*) FILTER (WHERE hdr__sign > 0), count(*) FILTER (WHERE hdr__sign < 0) "
                  "FROM (" +
                  facts.rows() + ") j")
            .front();
    return {counts.get<int64>(0), counts.get<int64>(1)};
}

// A fact may have come and gone again, so a cell takes facts in before it gives any up.
int64 take_in(const Cube& cube, const Vector<Cuboid>& cuboids, FactChanges changes) {
    Vector<CellWriter> writers;
    for (const Cuboid& cuboid : cuboids) {
        writers.emplace_back(cube, cuboid);
    }
    for (std::size_t i = 0; i < cube.dimensions.size(); ++i) {
        if (cube.dimensions[i].is_signed()) {
            follow_signs(cube, i, writers);
        }
    }
    const Source came = Source::facts(changes.came > 0 ? unread_facts(cube, 1) : Sql());
    const Source went = Source::facts(changes.went > 0 ? unread_facts(cube, -1) : Sql());
    Vector<Cuboid> done;
    int64 written = 0;
    for (CellWriter& writer : writers) {
        if (changes.came > 0) {
            writer.add(came);
        }
        if (changes.went > 0) {
            writer.subtract(went);
        }
        writer.settle(source_for(cube, done, writer.cuboid().dimensions));
        done.push_back(writer.cuboid());
        written += writer.written();
    }
    return written;
}

std::optional<int64> refresh_in_place(const Cube& cube) {
    if (catalog::dependencies_of(cube.object.id) != inputs_of(cube)) {
        return std::nullopt;
    }
    follow_owner(cube);
    const pg::LatestSnapshot snapshot;
    const model::Unread facts(cube.object.id, cube.fact.id);
    const std::optional<Vector<Cuboid>> cuboids = cuboids_of(cube);
    if (!cuboids || !has_right_signs_tables(cube) || facts.must_start_over()) {
        return std::nullopt;
    }
    const FactChanges changes = count_changes(facts);
    if (const auto count = static_cast<double>(changes.came + changes.went);
        count > many_changes && count > share_worth_refilling * pg::estimated_rows(cube.star.table)) {
        return std::nullopt;
    }
    const int64 written = take_in(cube, *cuboids, changes);
    mark_inputs_read(cube.object.id);
    return written;
}

// A refresh runs many brief statements, and JIT compilation would take longer than running them.
class RefreshSettings : pg::LocalSettings {
public:
    RefreshSettings() {
        pg::pin_syntax(*this);
        set("jit", "off");
    }
};

} // namespace

void follow_inputs(const Cube& cube) {
    const Vector<ObjectId> inputs = inputs_of(cube);
    if (catalog::dependencies_of(cube.object.id) != inputs) {
        withdraw(cube.object);
        catalog::set_dependencies(cube.object.id, inputs);
        for (const ObjectId id : inputs) {
            const catalog::Object input = catalog::get_object(id);
            model::require_right_to_build_on(input, catalog::owner_of(cube.object));
            model::keep_journal(input, cube.object.id);
        }
    }
}

int64 refill(const Cube& cube, Aggregates aggregates) {
    const RefreshSettings settings;
    follow_owner(cube);
    follow_inputs(cube);
    const pg::LatestSnapshot snapshot;
    Vector<Combination> chosen = aggregates == Aggregates::keep ? stored_combinations(cube) : Vector<Combination>();

    // The cube's own table counts as half of the work, and the aggregates share the rest.
    const catalog::Progress progress(cube.object.id, 0);
    progress.show(0);
    CellWriter own(cube, reset_own_table(cube));
    own.fill(source_for(cube, {}, cube.all_dimensions()));
    reset_signs(cube);
    progress.show(0.5);
    int64 written = own.written();
    if (chosen.empty()) {
        chosen = choose_aggregates(cube, written);
    }
    Vector<Cuboid> done{own.cuboid()};
    for (const Cuboid& cuboid : reset_aggregates(cube, chosen)) {
        CellWriter aggregate(cube, cuboid);
        aggregate.fill(source_for(cube, done, cuboid.dimensions));
        progress.show(0.5 + 0.5 * static_cast<double>(done.size()) / static_cast<double>(chosen.size()));
        done.push_back(cuboid);
        written += aggregate.written();
    }
    analyze_new_dimensions(cube);
    mark_inputs_read(cube.object.id);
    return written;
}

bool has_work(const catalog::Object& cube) {
    return model::has_unread(cube.id);
}

model::Outcome apply(const catalog::Object& object, std::optional<Lsn> from, Lsn /*through*/) {
    const RefreshSettings settings;
    const Cube cube(object);
    const std::optional<int64> written = from ? refresh_in_place(cube) : std::nullopt;
    return {written ? *written : refill(cube, Aggregates::keep), {}};
}

void withdraw(const catalog::Object& cube) {
    const Vector<ObjectId> inputs = catalog::dependencies_of(cube.id);
    std::for_each(inputs.begin(), inputs.end(), catalog::lock_object);
    const pg::LatestSnapshot snapshot;
    mark_inputs_read(cube.id);
}

Sql unread_facts(const Cube& cube, int sign) {
    return cube.filtered(sql("(SELECT * FROM ({rows}) j WHERE hdr__sign = {sign})",
                             {{"rows", model::Unread(cube.object.id, cube.fact.id).rows()}, {"sign", sign}}));
}

} // namespace cdc::cube
