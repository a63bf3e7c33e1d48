// Declaring and dropping calculated members.
#pragma once

#include "cube/definition/calculated.hpp"

namespace cdc::cube {

// Adds members, or redefines those of the same names. If a formula names a member that its dimension lacks, `catch_up`
// is called once to apply what is pending. Members of a dimension that has never been filled are taken on trust.
void add_members(const catalog::Object& object, Vector<CalculatedMember> added, FunctionRef<void()> catch_up);

// The rows of a relation of (dimension, member, formula, parent, solve_order) that have a formula, read as the current
// user.
Vector<CalculatedMember> members_in(Oid source);

void drop_member(const catalog::Object& object, const String& dimension, const String& member);

} // namespace cdc::cube
