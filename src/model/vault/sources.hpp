// The sources of hubs, links and satellites, as they are declared.
#pragma once

#include "model/declare/resolver.hpp"
#include "model/vault/vault_table.hpp"

namespace cdc::model {

// A resolver whose source is a captured table, and whose input has its record source and its load date.
Resolver vault_resolver(const Declaration& declaration);

// Refuses a replacement that would date the model's rows otherwise than those that it keeps.
void require_same_dating(const Declaration& declaration, Resolver& resolver);

// Gives a hub's or link's new definition the inputs that the earlier one had gained, but not the rows of those that
// it had lost.
void keep_added_inputs(const Declaration& declaration, Definition& definition);

// Adds the columns that a reference gives for a hub's or link's key.
void add_referenced_key(Resolver& resolver, const ReferenceClause& clause, const VaultTable& referenced);

// The part of an input that holds some of its key, for the model that has this key.
Input implied_input(const catalog::Object& via, const Input& input, std::size_t first, std::size_t count);

// Gives a hub or link one more source table, as the current user.
catalog::Object add_source(const Request& request);

} // namespace cdc::model
