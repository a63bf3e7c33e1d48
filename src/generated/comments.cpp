#include "generated/comments.hpp"

#include "pg/relation.hpp"

extern "C" {
#include "commands/comment.h"
}

namespace cdc::generated {

String column_comment(Oid relation, const String& column) {
    const AttrNumber number = get_attnum(relation, column.c_str());
    const char* comment = number == InvalidAttrNumber ? nullptr : GetComment(relation, RelationRelationId, number);
    return comment == nullptr ? "" : comment;
}

void set_column_comment(Oid relation, const String& column, const String& comment) {
    CreateComments(relation, RelationRelationId, get_attnum(relation, column.c_str()), comment.c_str());
    CommandCounterIncrement();
}

void copy_column_comments(Oid from, Oid to) {
    for (const pg::Column& column : pg::columns_of(to)) {
        if (const String comment = column_comment(from, column.name);
            !comment.empty() && column_comment(to, column.name).empty()) {
            set_column_comment(to, column.name, comment);
        }
    }
}

} // namespace cdc::generated
