#include "transform/algebra/evaluation.hpp"

#include "model/input/projection.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "transform/algebra/partitions.hpp"
#include "transform/algebra/running_totals.hpp"
#include "transform/algebra/tree.hpp"

namespace cdc::transform {
namespace {

// Adds what this transaction has written since to the active snapshot, for a scope.
class WithOwnWrites {
public:
    WithOwnWrites() {
        CommandCounterIncrement();
        PushCopiedSnapshot(GetActiveSnapshot());
        UpdateActiveSnapshotCommandId();
    }
    ~WithOwnWrites() { PopActiveSnapshot(); }
    WithOwnWrites(const WithOwnWrites&) = delete;
    WithOwnWrites& operator=(const WithOwnWrites&) = delete;
};

// The statements nest a subquery for each operator, and are run too seldom to be worth compiling.
void tune_planner(const pg::LocalSettings& settings) {
    settings.set("jit", "off");
    settings.set("from_collapse_limit", "16");
    settings.set("join_collapse_limit", "16");
}

Vector<pg::Column> result_columns(const ResolvedQuery& query) {
    Vector<pg::Column> columns = query.columns;
    columns.push_back({.name = "hdr__time", .type = {TIMESTAMPTZOID}});
    columns.push_back({.name = "hdr__is_new", .type = {BOOLOID}});
    columns.push_back({.name = "hdr__failure", .type = algebra::text_type});
    return columns;
}

// Selects those columns from rows of a tree's root.
Sql result_of(const ResolvedQuery& query, const algebra::Tree& tree, const Sql& rows, const Sql& time_and_is_new) {
    Vector<Sql> values;
    for (std::size_t i = 0; i < tree.columns.size(); ++i) {
        values.push_back(model::cast_to(tree.columns[i].name(), query.columns[i].type));
    }
    values.push_back(time_and_is_new);
    values.push_back(tree.failure ? tree.failure->name() : Sql("NULL::text"));
    return sql("SELECT {values} FROM ({rows}) hdr__d", {{"values", join(values)}, {"rows", rows}});
}

} // namespace

Vector<StateShape> state_shapes(const ResolvedQuery& query) {
    Vector<StateShape> shapes;
    for (const algebra::Grouping* grouping : algebra::translate(query, false).running) {
        shapes.push_back(algebra::shape_of_totals(*grouping));
    }
    return shapes;
}

void index_inputs(const ResolvedQuery& query) {
    algebra::for_each_operator(algebra::translate(query, false).root, [](const algebra::Operator& each) {
        for (algebra::Lookup& lookup : each.lookups()) {
            lookup.search.makes_indexes = true;
            lookup.target->serves(lookup.search);
        }
    });
}

struct Evaluation::Trees {
    const ResolvedQuery& query;
    Vector<Oid> totals;
    MemoryContext context = CurrentMemoryContext;
    std::array<const algebra::Tree*, 2> trees{}; // plain and careful
    algebra::PartitionQuery* by_key = nullptr;

    const algebra::Tree& tree(bool is_careful) {
        const algebra::Tree*& wanted = trees.at(is_careful ? 1 : 0);
        if (wanted == nullptr) {
            const pg::InContext lasting(context);
            wanted = pg::make<algebra::Tree>(algebra::translate(query, is_careful));
        }
        if (wanted->running.size() != totals.size()) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "a table of running totals is missing",
                     {.hint = "Call cdc_rebuild for the transform."});
        }
        return *wanted;
    }
};

Evaluation::Evaluation(const ResolvedQuery& query, const Vector<Oid>& states)
    : trees_(pg::make<Trees>(Trees{query, states})) {}

ResultRows Evaluation::evaluate(std::optional<pg::RowStore>& rows, FunctionRef<void(bool is_careful)> fill) {
    const pg::LocalSettings settings;
    tune_planner(settings);
    const auto run = [&](bool is_careful) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        const WithOwnWrites snapshot;
        fill(is_careful);
    };
    rows.emplace(result_columns(trees_->query));
    ErrorData* error = pg::attempt([&] { run(false); });
    if (error != nullptr) {
        if (!model::is_data_error(error)) {
            ReThrowError(error);
        }
        rows.emplace(result_columns(trees_->query));
        run(true);
    }
    CommandCounterIncrement();
    return {&*rows, error != nullptr};
}

ResultRows Evaluation::start(TimestampTz instant) {
    return evaluate(started_, [&](bool is_careful) {
        const algebra::Tree& tree = trees_->tree(is_careful);
        const algebra::Instant at{model::time_literal(instant), &trees_->totals};
        for (const algebra::Grouping* grouping : tree.running) {
            const WithOwnWrites snapshot;
            algebra::start_totals(*grouping, at);
        }
        const WithOwnWrites snapshot;
        started_->add_all(result_of(trees_->query, tree, tree.root->rows_at(at), at.time + ", true"),
                          {.see = pg::See::active});
    });
}

// Running totals must move even if nothing asks for their changes.
ResultRows Evaluation::advance(Period period) {
    return evaluate(advanced_, [&](bool is_careful) {
        const algebra::Tree& tree = trees_->tree(is_careful);
        algebra::Pass pass(period, trees_->totals, is_careful);
        for (const algebra::Grouping* grouping : tree.running) {
            pass.changes(grouping);
        }
        if (const std::optional<Sql> changes = pass.changes(tree.root)) {
            advanced_->add_all(result_of(trees_->query, tree, *changes, "hdr__time, hdr__at = hdr__time"),
                               pass.options());
        }
    });
}

void Evaluation::rows_of_key(std::span<const NullableDatum> key, TimestampTz instant, pg::RowVisitor visit) {
    const pg::LocalSettings settings;
    tune_planner(settings);
    const algebra::Tree& tree = trees_->tree(true);
    if (trees_->by_key == nullptr) {
        const pg::InContext lasting(trees_->context);
        trees_->by_key = pg::make<algebra::PartitionQuery>(tree.root, tree.key);
    }
    trees_->by_key->run(
        key, instant, [&](const Sql& rows) { return result_of(trees_->query, tree, rows, "$1, true"); }, visit);
}

} // namespace cdc::transform
