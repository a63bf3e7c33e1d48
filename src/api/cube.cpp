// SQL functions that query and export cubes, and give them calculated members.
#include "catalog/version.hpp"
#include "api/names.hpp"
#include "control/schedule/on_demand.hpp"
#include "cube/query/arithmetic.hpp"
#include "cube/maintain/cube.hpp"
#include "cube/mondrian/export.hpp"
#include "cube/declare/members.hpp"
#include "cube/query/query.hpp"
#include "cube/definition/structure.hpp"
#include "model/kind/request.hpp"
#include "pg/memory.hpp"

namespace cdc::api {
namespace {

catalog::Object cube_argument(const pg::Call& call) {
    return model::model_of_kind(call.get<String>("cube"), {cube::kind});
}

cube::Request cube_request(const pg::Call& call) {
    return {call.get<Strings>("axes"), call.optional<Strings>("measures"), call.value("slice"),
            call.get<bool>("as_is")};
}

void add_cube_members(const catalog::Object& object, const Vector<cube::CalculatedMember>& members) {
    cube::add_members(object, members, [&] { control::apply_now(object); });
}

} // namespace

CDC_FUNCTION(cdc_add_calculated_member) {
    pg::require_read_committed("cdc_add_calculated_member()");
    add_cube_members(cube_argument(call),
                     {{call.get<String>("dimension"), call.get<String>("member"), call.get<String>("formula"),
                       call.optional<String>("parent"), call.optional<int32>("solve_order")}});
    return Datum{};
}

CDC_FUNCTION(cdc_load_calculated_members) {
    pg::require_read_committed("cdc_load_calculated_members()");
    const catalog::Object object = cube_argument(call);
    const Vector<cube::CalculatedMember> members = cube::members_in(call.get<Oid>("source"));
    add_cube_members(object, members);
    return call.result(static_cast<int64>(members.size()));
}

CDC_FUNCTION(cdc_drop_calculated_member) {
    pg::require_read_committed("cdc_drop_calculated_member()");
    cube::drop_member(cube_argument(call), call.get<String>("dimension"), call.get<String>("member"));
    return Datum{};
}

CDC_FUNCTION(cdc_query_cube) {
    const pg::ResultSet rows(call);
    cube::query_cells(
        cube_argument(call), cube_request(call),
        [&](const pg::Value& members, const pg::Value& labels, const String& measure, const pg::Value& value) {
            rows.add({members, labels, measure, value});
        });
    return Datum{};
}

CDC_FUNCTION(cdc_cube_sql) {
    return call.result(cube::query_text(cube_argument(call), cube_request(call)).text());
}

CDC_FUNCTION(cdc_export_cube) {
    return call.result(cube::export_schema(cube_argument(call), call.get<String>("format")));
}

CDC_FUNCTION(cdc_cube_structure_rows) {
    catalog::require_own_version();
    const pg::ResultSet rows(call);
    for (const cube::StructureRow& row : cube::structure()) {
        rows.add({row.dimension, row.hierarchy, row.level, row.column, row.cube});
    }
    return Datum{};
}

CDC_FUNCTION(cdc_sum_cells) {
    return call.result(cube::sum_cells(call.at(0)));
}

CDC_FUNCTION(cdc_sum_on_last_step) {
    MemoryContext lasting = nullptr;
    if (AggCheckCallContext(call.info(), &lasting) == 0) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, "cdc.sum_on_last_step() can only run in an aggregate");
    }
    const NullableDatum* arguments = call.info()->args;
    auto* state = reinterpret_cast<cube::SumOnLast*>(DatumGetPointer(arguments[0].value));
    if (arguments[0].isnull) {
        const pg::InContext scope(lasting);
        state = pg::make<cube::SumOnLast>();
    }
    if (!arguments[1].isnull) {
        state->add(DatumGetInt64(arguments[1].value), arguments[2], lasting);
    }
    return PointerGetDatum(state);
}

CDC_FUNCTION(cdc_sum_on_last_result) {
    return call.result(reinterpret_cast<const cube::SumOnLast*>(DatumGetPointer(call.at(0)))->result());
}

} // namespace cdc::api
