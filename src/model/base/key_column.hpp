// One column of a business key, and when two of its values are the same key.
#pragma once

#include "model/base/cells.hpp"

namespace cdc::model {

enum class Sameness {
    equal,       // as their type has it
    same_text,   // for a hash of their text
    folded_text, // ignoring letter case and blanks around them; an empty one is NULL
};

struct KeyColumn {
    Field field; // has the type in which the values of all inputs are compared
    Sameness sameness;
    pg::ColumnType stored_type = {}; // takes the values of all inputs
    bool has_many_spellings = false; // of one key, so a hash must be taken of the spelling that is stored
    bool may_be_null = false;
    bool ignores_scale = false; // it is text, in which decimal numbers that are equal are one key

    Field stored_field() const { return {field.name, stored_type}; }
    Field normal_field() const;
    Sql normal(const Sql& value) const;
    Sql spelling(const Sql& value) const; // the same, but as the value is hashed

    // Whether a column of this type can be compared with normal values as it is, and so by a plain index.
    bool is_plain_in(const pg::ColumnType& type) const;
};

// The column for inputs of these types. The first is the key's own, whose equality counts where the others convert.
KeyColumn key_column(const String& name, const Vector<pg::ColumnType>& types, Sameness sameness);

// Whether values that a type holds equal can differ in their text, as 1.0 and 1.00 do.
bool has_many_spellings(const pg::ColumnType& type);

// Whether a type has a nondeterministic collation.
bool is_loosely_collated(const pg::ColumnType& type);

// Whether a type is text or varchar, and is compared byte by byte.
bool is_exact_text(const pg::ColumnType& type);

} // namespace cdc::model
