// Which code keeps a model: the timeline engine, or that of cubes. model/base/model.hpp says what each function does.
#pragma once

#include "model/base/model.hpp"

namespace cdc::control {

struct ModelOps {
    decltype(&model::has_work) has_work;
    decltype(&model::apply) apply;
    decltype(&model::verify) verify;
    int64 (*rebuild)(const catalog::Object& model);
    decltype(&model::withdraw) withdraw;
    decltype(&model::upgrade) upgrade;
};

const ModelOps& ops_of(const catalog::Object& model);

} // namespace cdc::control
