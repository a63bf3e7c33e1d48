// The layout of a change table, and writing to it.
//
// An insert or a delete stores the row. An update stores the new row, a mask of what changed, and in hdr__old_<n> the
// old values of just those columns. Where that might not fit, a row of operation B with the old values comes first.
//
// An old value that is stored out of line can be omitted if the store has it, and with it the new value if that is the
// same. The columns are then NULL, and marked in hdr__omitted until apply fills them in.
#pragma once

#include "capture/commit_log.hpp"
#include "catalog/instance.hpp"
#include "pg/packer.hpp"

namespace cdc::capture {

class RowBuffer;

// The values of a row, in the order of Instance::columns. Dropped columns are NULL in new rows.
struct Image {
    Datum* values = nullptr;
    bool* nulls = nullptr;

    // All NULL, in the current memory context.
    static Image allocate(std::size_t columns);
    // A deep copy, in the current memory context.
    Image copy(const catalog::Instance& instance) const;
    explicit operator bool() const { return values != nullptr; }
};

inline bool same_value(const catalog::StoredColumn& column, const Image& a, const Image& b) {
    const int i = column.ordinal - 1;
    return pg::same_image(a.values[i], a.nulls[i], b.values[i], b.nulls[i], column.by_value, column.length);
}

namespace operation {
inline constexpr char load = 'L';
inline constexpr char insert = 'I';
inline constexpr char update = 'U';
inline constexpr char remove = 'D';
inline constexpr char before = 'B';

// The operation of a change that a comparison has found is in lower case.
constexpr char found(char fired) {
    return static_cast<char>(fired | 0x20);
}
constexpr char fired(char any) {
    return static_cast<char>(any & ~0x20);
}
constexpr bool is_delete(char any) {
    return fired(any) == remove;
}
} // namespace operation

// The bits of hdr__flags.
namespace flag {
inline constexpr int16 replaces_original = 1;
inline constexpr int16 may_be_late = 2;
// A delete has one of these two, unless version 0.1.0 stored it.
inline constexpr int16 changes_key = 4; // the table's next insert is the same row under its new key
inline constexpr int16 ends_row = 8;
// Apply sets this where an omitted value is lost.
inline constexpr int16 lacks_values = 16;
} // namespace flag

// The columns, as CREATE TABLE lists them. What only updates have comes last, where a NULL takes no room.
Sql change_declarations(const catalog::Instance& instance);

// The name of the column for a stored column's old value, if it has one.
std::optional<String> old_value_column(const catalog::StoredColumn& column);

// Where everything is in a change table. Making one checks the table's shape.
struct ChangeLayout {
    ChangeLayout(const catalog::Instance& instance, Relation table);

    // Where a row keeps what a column held before the change; -1 if nowhere.
    int old_position(int column, bool is_updated) const { return (is_updated ? old_values : values)[column]; }

    int tx;
    int sequence;
    int operation;
    int flags;
    int mask;
    int omitted;
    Vector<int> values;
    Vector<int> old_values; // -1 where there is none
    bool old_values_fit;
    bool starts_like_source; // the four header columns, and then every stored column
    int width;
    pg::Packer packer;
};

// How a change came about.
struct Cause {
    bool by_comparing = false;
    bool replaces_original = false; // the old row was there before this transaction
    bool is_overtaken = false; // the new row was gone before its trigger fired; stored as an insert's replaces_original
    bool may_be_late = false;  // a statement nested in its own has recorded a change already
    bool may_omit = false;     // the store has the old row, or will have by the time that this change is applied
    bool changes_key = false;  // an update is stored as a delete and an insert
};

class ChangeWriter {
public:
    // The caller holds a RowExclusiveLock on the change table, and flushes the buffer if it gives one.
    ChangeWriter(const catalog::Instance& instance, const ChangeLayout& layout, RowBuffer* buffer = nullptr);

    // Either image may be absent. Writes nothing if they are equal, and a delete and an insert if their keys differ.
    void write(TransactionChanges& batch, const Image& before, const Image& after, Cause cause);

    // The same for a delete or an insert, from a row that has just the stored columns. The layout starts like the
    // source.
    void write_whole(TransactionChanges& batch, char operation, HeapTuple row, Cause cause);

private:
    void start_row(const TransactionChanges& batch, char operation, const Image& image, Cause cause);
    void omit_large_values(const Image& before, bool is_update);
    void make_room();
    void insert_row(TransactionChanges& batch);
    void insert(TransactionChanges& batch, HeapTuple row);
    MemoryContext row_memory() const;
    void write_update(TransactionChanges& batch, const Image& before, const Image& after, Cause cause);

    const catalog::Instance& instance_;
    const ChangeLayout& layout_;
    RowBuffer* buffer_;
    Image row_;
    Datum mask_;
    Vector<int> changed_;
};

} // namespace cdc::capture
