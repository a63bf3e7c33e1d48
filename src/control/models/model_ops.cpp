#include "control/models/model_ops.hpp"

#include "cube/declare/declare.hpp"
#include "cube/definition/declaration.hpp"
#include "cube/maintain/cube.hpp"

namespace cdc::control {

const ModelOps& ops_of_kind(StringView kind) {
    static constexpr ModelOps timelines{model::declare, model::has_work, model::apply,  model::verify,
                                        model::rebuild, model::withdraw, model::upgrade};
    static constexpr ModelOps cubes{cube::declare, cube::has_work, cube::apply,  cube::verify,
                                    cube::rebuild, cube::withdraw, cube::upgrade};
    return kind == cube::kind ? cubes : timelines;
}

} // namespace cdc::control
