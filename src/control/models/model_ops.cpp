#include "control/models/model_ops.hpp"

#include "transform/keep/keep.hpp"
#include "transform/declare/declare.hpp"
#include "cube/declare/declare.hpp"
#include "cube/definition/declaration.hpp"
#include "cube/maintain/cube.hpp"

namespace cdc::control {

const ModelOps& ops_of_kind(StringView kind) {
    static constexpr ModelOps timelines{model::declare, model::has_work, model::apply,  model::verify,
                                        model::rebuild, model::withdraw, model::upgrade};
    static constexpr ModelOps cubes{cube::declare, cube::has_work, cube::apply,  cube::verify,
                                    cube::rebuild, cube::withdraw, cube::upgrade};
    // Version 0.1.0 had no transforms, so there is nothing to upgrade.
    static constexpr ModelOps transforms{
        transform::declare, transform::has_work, transform::reshape_and_apply, transform::verify,
        transform::rebuild, transform::withdraw, [](const catalog::Object&) {}};
    if (kind == catalog::kind::transform || kind == catalog::kind::check) {
        return transforms;
    }
    return kind == cube::kind ? cubes : timelines;
}

} // namespace cdc::control
