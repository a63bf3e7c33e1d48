// The types of the target's columns. The target has none of this database's own types, so a domain travels as its base
// type, and any other type that isn't built in as text.
#pragma once

#include "pg/relation.hpp"

namespace cdc::sink {

// A built-in type has the same number in every server.
struct TargetType {
    int64 type = 0;
    int32 modifier = 0; // one more than the server's, so that 0 is none

    static TargetType of(const pg::ColumnType& local);

    String display() const;
    Sql name() const;
    Sql bare_name() const; // a cast to it cuts nothing off

    friend bool operator==(const TargetType&, const TargetType&) = default;

    static void fields(auto& self, const auto& field) {
        field("type", self.type);
        field("modifier", self.modifier);
    }
};

// A type that holds the values of both without changing how they print; nothing if there is none.
std::optional<TargetType> common_type(const TargetType& a, const TargetType& b);

// Whether a cast from one type to another leaves each value printing as before.
bool keeps_text(const TargetType& from, const TargetType& to);

// Whether the target takes two values of a local type for equal just where this database does.
bool has_same_equality(const pg::ColumnType& local);

} // namespace cdc::sink
