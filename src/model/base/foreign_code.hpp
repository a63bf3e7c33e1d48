// Keeping a model from running code that the owner of its source has chosen.
//
// The owner of a source chooses its columns' types, and with them casts and checks that the model's owner never asked
// for. Code is foreign if its owner lacks the rights of the current user, and none of it runs through a type.
#pragma once

#include "pg/expression.hpp"

namespace cdc::model {

// The OID in one attribute of the row that a system cache has for `key`.
Oid cached_oid(int cache, Oid key, AttrNumber attribute);

bool is_foreign_function(Oid function);

// Whether a type is a foreign domain, or is made of one.
bool has_foreign_domain(Oid type);

// The type that a node of the grammar casts to: nothing if it is no cast, and InvalidOid if the type is gone.
std::optional<Oid> cast_target(Node* node);

// Makes a node of the grammar that casts to a foreign domain cast to its base type. Errors begin with `subject`.
void skip_foreign_checks(Node* node, const String& subject);

// Takes the checks of foreign domains out of an analyzed expression. A foreign cast is an error.
void remove_foreign_code(const pg::Expression& expression, const String& written);

// What a model does with a value, beyond copying it.
enum class Handling {
    copied,
    printed, // also cast to text
    keyed,   // also cast to other types, and read from text
};

// An error if handling a column's values in this way would run foreign code.
void require_own_code(const pg::Column& column, Handling handling);

} // namespace cdc::model
