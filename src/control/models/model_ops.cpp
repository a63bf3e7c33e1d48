#include "control/models/model_ops.hpp"

#include "cube/definition/declaration.hpp"
#include "cube/maintain/cube.hpp"
#include "model/declare/declare.hpp"

namespace cdc::control {

const ModelOps& ops_of(const catalog::Object& model) {
    static constexpr ModelOps timelines{model::has_work, model::apply,    model::verify,
                                        model::rebuild,  model::withdraw, model::upgrade};
    static constexpr ModelOps cubes{cube::has_work, cube::apply,    cube::verify,
                                    cube::rebuild,  cube::withdraw, cube::upgrade};
    return model.kind == cube::kind ? cubes : timelines;
}

} // namespace cdc::control
