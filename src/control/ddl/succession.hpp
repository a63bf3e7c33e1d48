// Finding the tables that have taken the names of captured ones, and moving capture to them.
//
// A name that is still free at the commit is forgotten, unless a later transaction may fill it: cdc.former_names keeps
// those of followed schemas, and those that a table has taken which has no key yet.
#pragma once

#include "control/ddl/ddl_notes.hpp"

namespace cdc::control {

struct Moves {
    Set<ObjectId> instances; // that have moved
    Set<Oid> left_behind;    // the tables that have lost their capture in the transaction that renamed them
    Set<Oid> released;       // and those that had lived on under another name
};

// A move that fails is a warning.
Moves move_to_successors(const DdlNotes& notes);

// The same for one table, ahead of the commit. If an instance is named, only that one moves.
void move_to_successor(const DdlNotes& notes, Oid table, const std::optional<String>& instance_name);

void keep_former_names(const DdlNotes& notes, const Moves& moves);
void forget_former_names(ObjectId instance);

} // namespace cdc::control
