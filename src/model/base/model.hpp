// What the rest of pg_cdc asks of a model, whatever its kind.
#pragma once

#include "catalog/object.hpp"

namespace cdc::model {

struct Outcome {
    int64 changes = 0; // rows of the model that were written
    String problem;    // bad data that is current, naming its key: the model shows `error` until this is empty
    bool is_recomputed = false;
    bool strands_readers = false; // keys have gone that the models built on it may still hold
};

// Whether a model needs applying although no captured table has changed.
bool has_work(const catalog::Object& model);

// Brings a model from `from` (nothing the first time) to `through`. Everything that it reads is applied at least that
// far. The caller holds its lock and those of the models that it reads, runs this as the model's owner in a
// subtransaction, and moves the cursor.
Outcome apply(const catalog::Object& model, std::optional<Lsn> from, Lsn through);

// Reports each way in which the model differs from a recomputation, as of its cursor. Runs as its owner.
void verify(const catalog::Object& model, FunctionRef<void(const String& key, const String& problem)> report);

// Follows the renaming of a column of a table that the model reads. The store has the new name already.
void rename_source_column(const catalog::Object& model, ObjectId source, const String& old_name,
                          const String& new_name);

// Takes back what a model that is about to be dropped has asked of others.
void withdraw(const catalog::Object& model);

// Brings what an earlier version stored for a model to this version's format, in time that doesn't grow with
// its rows. The caller holds its lock.
void upgrade(const catalog::Object& model);

// What cdc.status.detail says of a model or a cube. It takes no lock on the model's tables.
Strings remarks(const catalog::Object& model);

// Removes what a model holds of a source's key, whose history is about to be erased; `key` is one value for each key
// column, as text. The model has a cursor. Runs as the model's owner. Returns the number of rows removed.
int64 forget(const catalog::Object& model, ObjectId source, const Strings& key);

// Some columns of a source's key, which lose their values in all its versions before one.
struct ErasedValues {
    Strings columns;        // those that the source has
    Vector<int32> ordinals; // of all, dropped ones included
    TimestampTz kept_from;  // the start of that version; infinity if there is none
    Lsn kept_lsn;
};

// Like forget(), for values that the store has noted as erased but still has. Returns the number of rows written.
int64 forget_values(const catalog::Object& model, ObjectId source, const Strings& key, ErasedValues values);

// Removes from the rows older than the retained history what they have from rows that the vault has forgotten.
int64 forget_lost_vault_rows(const catalog::Object& model);

// Whether the model's next apply would reshape and recompute it. Runs as its owner.
bool is_outdated(const catalog::Object& model);

} // namespace cdc::model
