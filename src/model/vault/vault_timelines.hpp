// The timelines of a hub, link or satellite.
#pragma once

#include "model/input/input_timelines.hpp"
#include "model/vault/vault_key.hpp"

namespace cdc::model {

class VaultTimelines final : public InputTimelines {
public:
    // `keyed_as` is the hub or link whose key the model has.
    VaultTimelines(const catalog::Object& model, const Definition& definition, const VaultTable& keyed_as);

    const VaultKey key;

    // The columns of `key` in their normal form, from the key `k` or from a version `v`.
    Vector<Sql> parts() const;
    Vector<Sql> version_parts() const;

    // What a version `v` gives for a column that the hub or link has itself, and for its hash: the stored row's, or
    // else the first sighting's.
    Computed version_column(std::size_t column) const;
    Computed version_hash(const Field& field) const;

    // Says that the spans' values start with the stored key, which a new key has only once its first sighting is known.
    void take_key_from_values();

    // Whether a driving key can have several source rows at a time. Staged rows follow each other instead.
    bool may_displace() const;

    Strings basis() const override;
    void index_sources() const override;

private:
    VaultTimelines(const catalog::Object& model, const Definition& definition, const VaultTable& keyed_as,
                   const Vector<Projection*>& projections);

    Sql of_first_sighting(const Sql& value) const;

    HeldKeys held_keys(const Sql& stored_keys) const override;
    std::optional<Sql> query(const Extent& extent, const Sql& stored_keys, OnError on_error) override;
    void complete(Timeline& timeline) const override;

    const catalog::Object& model_;
    Vector<Computed> provisional_key_; // from `k`; empty unless the key is taken from the values
};

} // namespace cdc::model
