// The foreign keys from facts to their dimensions.
//
// A dimension loses a version before its facts are restated, and the server allows no deferred check in work that runs
// as a model's owner. So the deferrable keys are not checked on the dimension's side. control/models/restate.hpp makes
// them hold again before the transaction ends. The keys that a fact's apply writes are checked at once.
#pragma once

#include "model/base/definition.hpp"
#include "pg/writer.hpp"

namespace cdc::model {

// A foreign key from a role's column in a fact to the key of that role's dimension, as one of the two tables has it.
struct StarKey {
    String name;
    Oid fact_table;
    String fact_column;
    Oid dimension_table;
    bool can_wait; // it is deferrable, and has no action on a delete
    Vector<Oid> triggers;
};

// For a writer that may remove a dimension's versions.
class VersionRemovals {
public:
    explicit VersionRemovals(pg::TableWriter& writer);

    // An error if a fact refers to the version by a key that can't wait.
    void require_allowed(int64 version) const;

private:
    Vector<StarKey> strict_keys_;
};

// Runs SQL that writes a fact's or a dimension's table, without the checks of the keys that can wait. The caller holds
// the model's lock.
void without_key_checks(Oid table, FunctionRef<void()> write);

// These two bring the keys that `foreign_keys => true` declares in line with a fact's definition.
void drop_unwanted_keys(const catalog::Object& fact, const Definition& definition);
void add_wanted_keys(const catalog::Object& fact);

} // namespace cdc::model
