#include "pg/alter_table.hpp"

namespace cdc::pg {

AlterActions actions_of(const Node* statement) {
    const List* commands =
        IsA(statement, AlterTableStmt) ? reinterpret_cast<const AlterTableStmt*>(statement)->cmds : NIL;
    AlterActions actions;
    for (int i = 0; i < list_length(commands); ++i) {
        actions.push_back(static_cast<const AlterTableCmd*>(list_nth(commands, i)));
    }
    return actions;
}

AlterActions actions_of(const Node* statement, std::initializer_list<AlterTableType> kinds) {
    AlterActions actions;
    std::ranges::copy_if(actions_of(statement), std::back_inserter(actions),
                         [&](const AlterTableCmd* action) { return contains(kinds, action->subtype); });
    return actions;
}

bool computes_new_values(const AlterTableCmd& action, int most_casts) {
    const Node* value = castNode(ColumnDef, action.def)->raw_default;
    for (int casts = 0; casts < most_casts && value != nullptr && IsA(value, TypeCast); ++casts) {
        value = reinterpret_cast<const TypeCast*>(value)->arg;
    }
    return value != nullptr &&
           !(IsA(value, ColumnRef) &&
             equal(llast(reinterpret_cast<const ColumnRef*>(value)->fields), makeString(action.name)));
}

} // namespace cdc::pg
