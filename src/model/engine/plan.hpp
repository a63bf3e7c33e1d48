// A model made ready for work.
#pragma once

#include "model/kind/kinds.hpp"

namespace cdc::model {

// Made and used as the model's owner. It pins the settings that the definition's text needs, for its scope.
struct Plan {
private:
    struct PinnedSettings : pg::LocalSettings {
        PinnedSettings();
    };
    PinnedSettings settings_;

public:
    explicit Plan(catalog::Object& model);

    catalog::Object& object;
    Definition definition;
    Design& design;

    // The layouts of all the model's tables, its own table first.
    Vector<const Layout*> layouts() const;
    Oid table(const Layout& layout) const { return table_of(object, layout.role); }

    // The first instant from which the model can be recomputed.
    TimestampTz history_from() const;

    // Saves the definition's state, if that has changed. The caller holds the model's lock.
    void save();
};

// The models whose journals a model reads.
Vector<catalog::Object> followed_models(const catalog::Object& model, const Definition& definition);
Vector<catalog::Object> followed_models(const Plan& plan);

} // namespace cdc::model
