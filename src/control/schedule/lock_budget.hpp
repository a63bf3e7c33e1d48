// Keeping apply within a quarter of the server's lock table, which all its transactions share, in every database.
// Locks are counted as pg_locks lists them, so one relation can count twice.
#pragma once

#include "catalog/access.hpp"

namespace cdc::control {

// What one transaction may take. The rest of the quarter lets short work go on beside it.
int64 locks_for_one_apply();

// The tasks whose tables may need more than that, if they all change at once.
Set<ObjectId> tasks_too_large();

// The present transaction's share, which it keeps until it ends.
class LockBudget {
public:
    static LockBudget& of_transaction();

    // The first of these objects, as many as have a chance to be admitted. They can be locked beforehand.
    Set<ObjectId> worth_locking(const Vector<ObjectId>& objects);

    // Sets aside what these objects usually need, as far as one transaction may. False if others have too much.
    bool reserve(const Set<ObjectId>& objects);

    // Whether there is room to apply an object that reads `inputs`. There always is for a transaction's first object,
    // and for one that it has applied before. With `reads_all`, as in a fill, each input counts as if it were applied.
    // A transform's store, `own_store`, is written with it.
    bool admit(ObjectId object, const Vector<ObjectId>& inputs, bool reads_all, ObjectId own_store = 0);

    // Whether there is room for the lock of one more object that won't be applied.
    bool admit_lock();

    // For a transaction that may stay open after it has applied.
    void release_unused();

private:
    struct Need {
        int64 to_read;
        int64 to_apply;
    };

    static Map<ObjectId, Need>& needs_known_to_session();
    int64 need_of(const Set<ObjectId>& objects, int64 Need::*use);
    bool claim(int64 total);
    void recount();
    bool spend(int64 need);

    Map<ObjectId, Need>& needs_ = needs_known_to_session();
    Set<ObjectId> admitted_;
    Set<ObjectId> read_;
    int64 used_ = 0; // by the last count and the estimates since
    int64 counted_ = 0;
    std::optional<int64> baseline_; // the locks that the transaction holds for other reasons
    bool is_spent_ = false;
};

} // namespace cdc::control
