// The argument `label` of a dimension: which of its columns names a member.
#pragma once

#include "model/declare/resolver.hpp"

namespace cdc::model {

class LabelChoice {
public:
    // After the attributes are known. A label that no column has yet becomes the attribute <stem>_label.
    LabelChoice(const Declaration& declaration, const Definition& definition, Resolver& resolver);

    // After the columns have their final names and their types. An added label is of type 1, and so starts no version.
    void define(Definition& definition) const;

private:
    std::optional<std::size_t> key_part_;
    std::optional<std::size_t> value_;
    bool is_added_ = false;
};

} // namespace cdc::model
