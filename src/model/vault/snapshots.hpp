// What PIT and bridge tables share: rows for each key of a hub or link at regular dates, up to the present.
#pragma once

#include "model/engine/query_table.hpp"
#include "model/kind/request.hpp"
#include "model/vault/vault_table.hpp"

namespace cdc::model {

// Takes `every`, `time_zone`, and `filter`, which is on the hub or link that has the keys.
void define_snapshots(const Request& request, const catalog::Object& parent, Definition& definition);

// The first reference has the keys.
class SnapshotTable : public Design, public QueryTable {
public:
    Vector<View> views() const override;
    bool learn(ModelState& state) const override;

protected:
    SnapshotTable(const catalog::Object& model, const Definition& definition);
    ~SnapshotTable() = default;

    // Queries for the keys whose rows up to the last date may have changed, as keys() has them.
    virtual Vector<Sql> late_keys(const Sql& last_date) const = 0;

    Sql all_keys(const Sql& since) const;

    // A FROM item with the dates `d.date` of a key `k`.
    Sql dates() const;

    // Whether the first reference has the key `k`, in a row that passes the filter.
    Sql is_wanted() const;

    const catalog::Object& model_;
    Vector<VaultTable> tables_; // that it references

private:
    Vector<Sql> keys(const Extent& extent) override;
    bool has_earlier_load() const;

    const Definition& definition_;
    std::optional<TimestampTz> first_load_;
    std::optional<TimestampTz> next_date_;
    Vector<TimestampTz> dates_;
};

} // namespace cdc::model
