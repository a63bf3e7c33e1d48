// What this transaction's DDL has done to tables and their names, for the step at its commit.
#pragma once

#include "catalog/access.hpp"

namespace cdc::control {

// A name that an instance's source gave up, by being renamed, moved or dropped.
struct VacatedName {
    SubTransactionId subtransaction;
    ObjectId instance;
    QualifiedName name;
    int32 last_change; // the sequence number of the transaction's last change until then
};

struct DdlNotes {
    Set<Oid> tables;                 // created, renamed or altered; a savepoint may have undone that
    Vector<VacatedName> vacated;     // in order
    Map<ObjectId, bool> had_primary; // whether an instance's key was its source's primary key at first

    // The name that an instance's source had before this transaction; null if it has not left it.
    const VacatedName* first_vacated(ObjectId instance) const;
};

// Empty if there has been no such DDL.
const DdlNotes& ddl_notes();

// Before a command runs.
void note_command(Node* statement);

void note_table(Oid table);
void note_dropped_source(ObjectId instance, const QualifiedName& name);

// At the end of a transaction, and at the rollback of a subtransaction.
void forget_notes() noexcept;
void forget_notes_since(SubTransactionId subtransaction) noexcept;

} // namespace cdc::control
