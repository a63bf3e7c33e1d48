// Reading the expressions of a definition, after the types that they name or read may have changed.
//
// The owner of a source chooses its columns' types, and with them casts and checks that the model's owner never asked
// for. Code is foreign if its owner lacks the rights of the current user, and none of it runs through a type.
#pragma once

#include "pg/expression.hpp"

namespace cdc::model {

// A foreign domain counts as its base type, and a foreign cast is an error. If the expression no longer fits as it is,
// its constants of enums take the type of what they are compared with, which may be text now.
pg::Expression read_stored(const String& written, const pg::Scope& scope, bool is_condition);

// Nothing if it doesn't fit the scope.
std::optional<pg::Expression> try_stored(const String& written, const pg::Scope& scope, bool is_condition);

// An expression as it would be stored had it been declared on the types in `after`. Its text spells out the casts and
// operators that the server chose for the types in `before`, and those are chosen again. Nothing if that fails.
std::optional<String> resolve_again(const String& stored, const pg::Scope& before, const pg::Scope& after,
                                    bool is_condition);

// The same care for the casts that were added to an expression afterwards.
void remove_foreign_code(const pg::Expression& expression, const String& written);

// What a model does with a value, beyond copying it.
enum class Handling {
    copied,
    printed, // also cast to text
    keyed,   // also cast to other types, and read from text
};

// An error if that would run foreign code.
void require_own_code(const pg::Column& column, Handling handling);

} // namespace cdc::model
