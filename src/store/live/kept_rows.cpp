#include "store/live/kept_rows.hpp"

#include "pg/memory.hpp"

namespace cdc::store {
namespace {

constexpr int64 most_marks = 16384;
constexpr int64 fewest_rows_between_marks = 2;

} // namespace

void KeptRows::add(TupleTableSlot* row) {
    tuplestore_puttupleslot(rows_, row);
    ++size_;
}

void KeptRows::rewind() {
    tuplestore_rescan(rows_);
}

bool KeptRows::next(TupleTableSlot* row) {
    // The slot frees a row that was read from disk, and by then the caller's memory has been reset.
    const pg::InContext scope(memory_);
    return tuplestore_gettupleslot(rows_, true, false, row);
}

// Each read pointer slows the adding of a row, so they are made afterwards.
void KeptRows::set_marks(TupleTableSlot* row, const Vector<int>& positions) {
    const pg::InContext scope(memory_);
    const int64 step = fewest_rows_between_marks + size_ / most_marks;
    rewind();
    for (int64 count = 1; next(row); ++count) {
        CHECK_FOR_INTERRUPTS();
        if (count % step != 0) {
            continue;
        }
        marks_.push_back(tuplestore_alloc_read_pointer(rows_, EXEC_FLAG_REWIND));
        tuplestore_copy_read_pointer(rows_, 0, marks_.back());
        slot_getallattrs(row);
        for (const int position : positions) {
            const FormData_pg_attribute* column = TupleDescAttr(row->tts_tupleDescriptor, position);
            keys_.push_back(datumCopy(row->tts_values[position], column->attbyval, column->attlen));
        }
    }
    has_marks_ = true;
}

void KeptRows::seek(TupleTableSlot* row, const Vector<int>& positions, Order order) {
    if (!has_marks_) {
        set_marks(row, positions);
    }
    const auto is_before = [&](const int& mark) {
        return order(&keys_[static_cast<std::size_t>(&mark - marks_.data()) * positions.size()]) < 0;
    };
    const auto first_not_before = std::partition_point(marks_.begin(), marks_.end(), is_before);
    if (first_not_before == marks_.begin()) {
        rewind();
    } else {
        tuplestore_copy_read_pointer(rows_, first_not_before[-1], 0);
    }
}

} // namespace cdc::store
