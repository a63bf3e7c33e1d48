// Writing closed versions so that a scan of a recent instant can pass over the older ones.
//
// Versions go into the prior table roughly in the order of their ends, and a BRIN index on the end, which costs neither
// WAL nor room to speak of, tells which pages have the later ones.
#pragma once

#include "store/schema/version.hpp"

extern "C" {
#include "utils/tuplesort.h"
}

namespace cdc::store {

class PriorWriter {
public:
    PriorWriter(const catalog::Instance& instance, int64 changes);

    // `left_out` lists the columns that runs have.
    void add(const Version& version, bool was_stored, const Vector<int>& left_out);

    // For a version that is older than all others, so that no scan of a recent instant wants it.
    void add_unsorted(const Version& version);

    // Writes a stored version anew, apart from those that add_unsorted() writes meanwhile.
    void replace(TupleTableSlot* stored, const Version& version);
    void remove(TupleTableSlot* stored) { writer_.remove(stored); }

    // Must be called, as TableWriter::finish() must.
    void finish();

    BlockNumber pages_before() const { return pages_before_; }

private:
    void begin_sort();

    const catalog::Instance& instance_;
    pg::TableWriter writer_;
    VersionLayout layout_;
    BlockNumber pages_before_;
    bool is_worth_sorting_;
    MemoryContext memory_ = CurrentMemoryContext;
    Tuplesortstate* sort_ = nullptr;
};

// Has the index cover the pages from `first_new` on, and creates it once the table is large enough to need it. It
// waits for no lock, and leaves the work to vacuum or a later call.
void index_ends(const catalog::Instance& instance, BlockNumber first_new);

} // namespace cdc::store
