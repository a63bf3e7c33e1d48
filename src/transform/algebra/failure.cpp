#include "transform/algebra/failure.hpp"

#include "model/input/projection.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"

namespace cdc::transform {

// The plan is kept for the later rows of the calling statement.
std::optional<String> failure_of_statement(const pg::Call& call) {
    FunctionCallInfo info = call.info();
    if (!get_fn_expr_arg_stable(info->flinfo, 0) || info->args[0].isnull || get_fn_expr_variadic(info->flinfo)) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "cdc.failure_of takes a constant statement, and then its parameters");
    }
    ErrorData* error = pg::attempt([&] {
        if (info->flinfo->fn_extra == nullptr) {
            const pg::InContext lasting(info->flinfo->fn_mcxt);
            Vector<Oid> types;
            for (int i = 1; i < info->nargs; ++i) {
                types.push_back(get_fn_expr_argtype(info->flinfo, i));
            }
            info->flinfo->fn_extra =
                pg::make<pg::PreparedQuery>(Sql::trusted(pg::from_datum<String>(call.at(0))), types, pg::See::active);
        }
        static_cast<const pg::PreparedQuery*>(info->flinfo->fn_extra)
            ->run({&info->args[1], static_cast<std::size_t>(info->nargs - 1)}, [](const pg::Row&) { return true; });
    });
    if (error != nullptr && !model::is_data_error(error)) {
        ReThrowError(error);
    }
    return error != nullptr ? std::optional(String(error->message)) : std::nullopt;
}

} // namespace cdc::transform
