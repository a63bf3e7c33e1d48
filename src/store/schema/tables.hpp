// The tables of a captured table's store.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

// Creates the change, current, prior, pending and log tables, and records them in the instance.
void create_tables(const catalog::Object& object, catalog::Instance& instance, Oid owner,
                   FunctionRef<QualifiedName(const char* part)> name_for);

// Builds the current table's index, which is quicker after the first load than during it. Readers aren't blocked.
void index_current_table(const catalog::Instance& instance);

// Builds the prior table's index on the key. create_tables() calls it.
void index_prior_table(const catalog::Instance& instance);

// Where NULL is a value of the key, joins compare pg::key_term(). This builds the indexes for them anew.
void index_null_keys(const catalog::Instance& instance);

// Drops the indexes that the three functions above have built.
void drop_key_indexes(const catalog::Instance& instance);

// An error if someone has altered the tables so that they can't serve.
void check_tables(const catalog::Instance& instance);

} // namespace cdc::store
