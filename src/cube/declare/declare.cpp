#include "cube/declare/declare.hpp"

#include "catalog/cursor.hpp"
#include "catalog/restore.hpp"
#include "cube/definition/calculated.hpp"
#include "cube/maintain/cube.hpp"
#include "cube/maintain/tables.hpp"
#include "cube/maintain/refresh.hpp"
#include "model/declare/declare.hpp"
#include "generated/generate.hpp"
#include "model/declare/leftovers.hpp"
#include "cube/maintain/rollup.hpp"

namespace cdc::cube {
namespace {

// A cube that has never been filled is left to the next apply, which will have facts to choose the aggregates by.
int64 recompute_cube(catalog::Object object) {
    const pg::RunAs owner(catalog::owner_of(object));
    const Cube cube(object);
    const bool is_filled = catalog::read_cursor(object.id) && catalog::read_cursor(cube.fact.id);
    object.last_error.clear();
    object.due = !is_filled;
    catalog::update_object(object);
    if (is_filled) {
        return refill(cube, Aggregates::choose);
    }
    const pg::LatestSnapshot snapshot;
    catalog::delete_cursor(object.id);
    follow_owner(cube);
    follow_inputs(cube);
    reset_own_table(cube);
    reset_aggregates(cube, {});
    return 0;
}

catalog::Object create_cube(const QualifiedName& table, const Declaration& declaration) {
    generated::require_schema(table.schema);
    const std::optional<model::Leftovers> leftovers = model::Leftovers::at(table, kind);
    if (leftovers) {
        leftovers->require_computable();
    } else {
        generated::require_free_name(table, "Choose another name for the cube.");
    }
    catalog::Object object{.name = model::object_name(table),
                           .kind = kind,
                           .options = {},
                           .due = true,
                           .last_error = {},
                           .definition = declaration.to_json()};
    catalog::insert_object(object);
    const Cube cube(object);
    require_distinct_columns(cube);
    if (!leftovers) {
        create_own_table(cube, table);
        follow_inputs(cube);
        return object;
    }
    if (!leftovers->is_generated() && !leftovers->definition()) {
        leftovers->require_fit(leftovers->table(), stored_columns(cube, cube.all_dimensions()));
    }
    leftovers->give_to(object.id);
    recompute_cube(object);
    return object;
}

void redefine_cube(catalog::Object& object, const Declaration& declaration) {
    const Housekeeping earlier(Declaration::of(object).column_names);
    object.definition = declaration.to_json();
    const Cube cube(object);
    require_distinct_columns(cube);
    // The formulas stay, so they must still make sense.
    const Calculations kept(cube, read_calculated_members(object.id));
    rename_housekeeping(cube, earlier);
    recompute_cube(object);
}

Declaration declaration_of(const model::Request& request) {
    request.require_argument("max_aggregates");
    Declaration declaration = Declaration::from_arguments(request.arguments);
    declaration.call = request.as_called();
    declaration.column_names = request.column_names();
    check_column_names(declaration.column_names);
    const catalog::Object fact = model::model_of_kind(request.required("fact"), {"fact"});
    const Oid facts = model::star_of(fact).table;
    model::require_right_to_build_on(fact, GetUserId());
    declaration.fact = fact.name;
    if (request.arguments.has("filter")) {
        declaration.filter = model::checked_filter(declaration.filter, pg::name_of(facts), pg::columns_of(facts));
    }
    return declaration;
}

class CubeDeclarer final : public catalog::Declarer {
public:
    CubeDeclarer(const model::Request& request, const Declaration& declaration, const QualifiedName& table,
                 bool replaces)
        : request_(request), declaration_(declaration), table_(table), replaces_(replaces) {}

private:
    catalog::Object create() override {
        request_.check_publications();
        return create_cube(table_, declaration_);
    }

    bool replace(catalog::Object& cube) override {
        Declaration earlier = Declaration::of(cube);
        earlier.call = declaration_.call;
        if (replaces_ && (earlier.to_json() != declaration_.to_json() || !cube.last_error.empty())) {
            redefine_cube(cube, declaration_);
        }
        return replaces_;
    }

    void require_same(const catalog::Object& cube) override {
        Declaration::of(cube).to_arguments().require_same(declaration_.to_arguments(), cube.display(),
                                                          "Pass replace => true to redefine it.");
    }

    const model::Request& request_;
    const Declaration& declaration_;
    const QualifiedName& table_;
    bool replaces_;
};

} // namespace

catalog::Object declare(const model::Request& request) {
    const bool replace = request.required_flag("replace");
    catalog::put_in_service();
    const Declaration declaration = declaration_of(request);
    const QualifiedName table = model::table_name(request.name);
    return CubeDeclarer(request, declaration, table, replace).declare(model::object_name(table), kind);
}

int64 rebuild(const catalog::Object& cube) {
    return recompute_cube(cube);
}

} // namespace cdc::cube
