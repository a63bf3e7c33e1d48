// Adding entries to a B-tree over integers where they arrive in nearly ascending order, as those of the commit log do.
//
// The server descends from the root for each entry, which is most of its cost. An entry that provably belongs on the
// leaf that took the last one, and fits there, is put on that leaf directly, with the WAL record that the server would
// write. Every other entry is left to the server, and with it every split and every check of uniqueness.
#pragma once

#include "pg/server.hpp"

extern "C" {
#include "access/itup.h"
}

namespace cdc::pg::compat {

// Good for one index, until that index is rebuilt.
class LeafInserter {
public:
    // The index is a B-tree without expressions or a predicate.
    explicit LeafInserter(Relation index);

    // The caller holds a RowExclusiveLock on the table and the index.
    void insert(Relation table, Relation index, ItemPointer row, Datum* key, bool* nulls);

private:
    static constexpr int most_columns = 2;

    // An index tuple with room for the widest key.
    struct Entry {
        IndexTupleData header;
        std::array<int64, most_columns> columns;
    };

    struct Column {
        std::size_t offset;
        bool is_wide;
    };

    Entry make_entry(ItemPointer row, const Datum* key) const;
    int compare_keys(const Entry& entry, IndexTuple stored, int columns) const;
    std::optional<int> compare(Relation index, Entry& entry, IndexTuple stored) const;
    OffsetNumber find_place(Relation index, Page leaf, Entry& entry) const;
    bool add_to_leaf(Relation index, BlockNumber leaf, Entry& entry) const;

    std::array<Column, most_columns> columns_{};
    int column_count_ = 0; // 0 if every entry is left to the server
    std::size_t entry_size_ = 0;
    // The last leaves, by the first of two key columns. Block 0 is never a leaf, and stands for none.
    std::array<BlockNumber, 64> leaves_{};
};

} // namespace cdc::pg::compat
