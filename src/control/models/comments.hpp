// Passing a column's comment on to the columns that copy it: from a source to its views, models and transforms, and
// from those to what is built on them.
//
// A copy follows if it has no comment, or the one that the original had before; any other is its owner's. Nothing here
// waits for a lock. What can't be reached stays in cdc.comment_changes, for a later apply.
#pragma once

#include "catalog/object.hpp"

namespace cdc::control {

struct CopiedComment {
    Oid relation;
    String column;
    String comment;
};

// The comments that a model's table has from its sources.
Vector<CopiedComment> copied_comments(const catalog::Object& model);

// For a model that has a new definition or new columns. The comments of an `earlier` definition give way.
void copy_comments(const catalog::Object& model, const Vector<CopiedComment>& earlier = {});

// Before a command runs: if it comments on a column that may have copies, notes the comment that it replaces.
void note_comment(Node* statement);

// Passes on the comments of the columns that are noted; of one relation, if that is given.
void spread_noted_comments(Oid relation = InvalidOid);

// The relation on whose column a command comments, locked as the command locks it. InvalidOid unless pg_cdc uses it.
Oid commented_relation(Node* statement);

} // namespace cdc::control
