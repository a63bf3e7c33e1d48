// Keeping the expressions of the models that read the vault in step with the types of its columns.
#pragma once

#include "model/base/definition.hpp"

namespace cdc::model {

// The types of some columns, by the name of the object that offers them and then by their own.
using ColumnTypes = Map<String, Map<String, pg::ColumnType>>;

// Made before the columns of a model's tables get other types. Only a hub, link or satellite has such readers.
class VaultReaders {
public:
    explicit VaultReaders(const catalog::Object& model);

    bool empty() const { return sources_.empty(); }

    // Once the types have changed, makes the readers' expressions what their declaring calls would make them now.
    void resolve_again(FunctionRef<void(ObjectId)> lock) const;

private:
    void add(const catalog::Object& table);

    ColumnTypes before_;
    Map<ObjectId, Strings> sources_; // by reader
};

} // namespace cdc::model
