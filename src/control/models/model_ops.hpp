// Which code maintains a model: the timeline engine, or that of transforms or cubes. model/base/model.hpp and
// model/declare/declare.hpp say what each function does.
#pragma once

#include "model/base/model.hpp"
#include "model/declare/declare.hpp"

namespace cdc::control {

struct ModelOps {
    decltype(&model::declare) declare;
    decltype(&model::has_work) has_work;
    decltype(&model::apply) apply;
    decltype(&model::verify) verify;
    decltype(&model::rebuild) rebuild;
    decltype(&model::withdraw) withdraw;
    decltype(&model::upgrade) upgrade;
};

const ModelOps& ops_of_kind(StringView kind);

inline const ModelOps& ops_of(const catalog::Object& model) {
    return ops_of_kind(model.kind);
}

} // namespace cdc::control
