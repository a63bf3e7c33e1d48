#include "control/ddl/ddl_notes.hpp"

#include "capture/transaction.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "pg/memory.hpp"
#include "store/lifecycle/following.hpp"

namespace cdc::control {
namespace {

DdlNotes* current_notes = nullptr; // in TopTransactionContext

DdlNotes& open_notes() {
    if (current_notes == nullptr) {
        const pg::InContext scope(TopTransactionContext);
        current_notes = pg::make<DdlNotes>();
    }
    return *current_notes;
}

// 0 unless a table is the source of an instance that is enabled, or that no user has disabled.
ObjectId capturing(Oid table) {
    const ObjectId id = catalog::find_user(table, catalog::role::source);
    return id != 0 && (catalog::instance_state(id).enabled || store::is_interrupted(table)) ? id : 0;
}

// The command has yet to lock the table, so this opens neither the table nor its store.
void note_key(Oid table) {
    const ObjectId id = capturing(table);
    if (id == 0 || open_notes().had_primary.contains(id)) {
        return;
    }
    const Sql is_primary = R"(
        SELECT ARRAY(SELECT name COLLATE "C" FROM cdc.columns WHERE object_id = $1 AND key_position > 0 ORDER BY 1) =
               ARRAY(SELECT attname::text COLLATE "C" FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid
                     WHERE conrelid = $2 AND contype = 'p' AND attnum = ANY (conkey) ORDER BY 1))";
    open_notes().had_primary.emplace(id, catalog::query(is_primary, {id, pg::Reference{table}}).front().get<bool>(0));
}

void note_vacated(ObjectId instance, const QualifiedName& name) {
    const pg::InContext scope(TopTransactionContext);
    open_notes().vacated.push_back({GetCurrentSubTransactionId(), instance, name, capture::last_sequence_number()});
}

void note_renaming(Oid table) {
    const ObjectId id = capturing(table);
    if (const std::optional<QualifiedName> name = id == 0 ? std::nullopt : pg::find_name(table)) {
        note_key(table);
        note_vacated(id, *name);
    }
}

// The owner of a schema decides nothing about the history of other roles' tables.
void note_renamed_schema(const char* schema) {
    for (const pg::Row& row : catalog::query(R"(
            SELECT oid, relowner FROM pg_class WHERE relnamespace = $1 AND relkind IN ('r', 'p', 'v', 'm', 'f'))",
                                             {pg::Reference{get_namespace_oid(schema, true)}})) {
        if (pg::acts_for(row.get<Oid>(1))) {
            note_renaming(row.get<Oid>(0));
            note_table(row.get<Oid>(0));
        }
    }
}

bool is_table_or_view(ObjectType kind) {
    return contains(std::array{OBJECT_TABLE, OBJECT_VIEW, OBJECT_MATVIEW, OBJECT_FOREIGN_TABLE}, kind);
}

Oid relation_named_by(const RangeVar* name) {
    return RangeVarGetRelid(name, NoLock, true);
}

} // namespace

const VacatedName* DdlNotes::first_vacated(ObjectId instance) const {
    const auto found = std::ranges::find(vacated, instance, &VacatedName::instance);
    return found == vacated.end() ? nullptr : &*found;
}

const DdlNotes& ddl_notes() {
    static const DdlNotes* const none = [] {
        const pg::InContext scope(TopMemoryContext);
        return pg::make<DdlNotes>();
    }();
    return current_notes != nullptr ? *current_notes : *none;
}

void note_command(Node* statement) {
    const auto* rename = reinterpret_cast<RenameStmt*>(statement);
    const auto* move = reinterpret_cast<AlterObjectSchemaStmt*>(statement);
    const auto* drop = reinterpret_cast<DropStmt*>(statement);
    if (IsA(statement, AlterTableStmt)) {
        note_key(relation_named_by(castNode(AlterTableStmt, statement)->relation));
    } else if (IsA(statement, RenameStmt) && is_table_or_view(rename->renameType)) {
        note_renaming(relation_named_by(rename->relation));
    } else if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_SCHEMA) {
        note_renamed_schema(rename->subname);
    } else if (IsA(statement, AlterObjectSchemaStmt) && is_table_or_view(move->objectType)) {
        note_renaming(relation_named_by(move->relation));
    } else if (IsA(statement, DropStmt) && is_table_or_view(drop->removeType)) {
        for (int i = 0; i < list_length(drop->objects); ++i) {
            note_key(relation_named_by(makeRangeVarFromNameList(static_cast<List*>(list_nth(drop->objects, i)))));
        }
    }
}

void note_table(Oid table) {
    if (pg::relation_exists(table) && get_rel_persistence(table) != RELPERSISTENCE_TEMP) {
        open_notes().tables.insert(table);
    }
}

void note_dropped_source(ObjectId instance, const QualifiedName& name) {
    note_vacated(instance, name);
}

void forget_notes() noexcept {
    current_notes = nullptr;
}

// Subtransaction ids only rise, so those from this one up are it and its children.
void forget_notes_since(SubTransactionId subtransaction) noexcept {
    while (current_notes != nullptr && !current_notes->vacated.empty() &&
           current_notes->vacated.back().subtransaction >= subtransaction) {
        current_notes->vacated.pop_back();
    }
}

} // namespace cdc::control
