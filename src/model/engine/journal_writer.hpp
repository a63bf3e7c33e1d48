// Writing a model's journal: see journal.hpp. The caller holds the model's lock.
#pragma once

#include "model/base/layout.hpp"
#include "pg/writer.hpp"

namespace cdc::model {

inline constexpr const char* journal_role = "journal";

// Tells the model's readers to read all of it again.
void start_readers_over(ObjectId model);

// Writes nothing unless a reader is waiting for it.
class JournalWriter {
public:
    JournalWriter(const catalog::Object& model, const Layout& layout);

    // Either row may be empty.
    void record(Cells before, Cells after);

    // Must be called.
    void finish();

private:
    void add(Cells row, int16 sign);

    ObjectId model_;
    const Layout& layout_;
    Columns columns_;
    pg::TableWriter* writer_ = nullptr;
    Vector<int> positions_; // of the batch, the sign, and the columns
    int64 batch_ = 0;
    bool is_wanted_ = false;
    bool has_rows_ = false;
    bool starts_over_ = false;
};

} // namespace cdc::model
