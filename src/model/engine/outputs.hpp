// What becomes of the differences: they are written, or reported.
#pragma once

#include "model/engine/journal_writer.hpp"
#include "model/engine/target.hpp"
#include "model/engine/foreign_keys.hpp"

namespace cdc::model {

struct Counts {
    int64 written = 0;
    int64 removed = 0;
};

// The sequence behind a table's column; an error if it has none.
Oid sequence_of(Oid table, const String& column);

// Outputs that are open together must finish in the reverse order of their making.
class WritingOutput final : public Output {
public:
    WritingOutput(const catalog::Object& model, const Layout& layout, Counts& counts);

    int64 next_number() override;
    void insert(Cells wanted) override;
    void update(HeapTuple tuple, Cells stored, Cells wanted) override;
    void remove(HeapTuple tuple, Cells stored) override;

    // Must be called.
    void finish();

private:
    const Layout& layout_;
    Counts& counts_;
    pg::TableWriter writer_;
    VersionRemovals removals_{writer_};
    JournalWriter journal_;
    Vector<int> positions_;
    Vector<std::pair<int, ExprState*>> defaults_; // of the columns that aren't the model's
    ExprContext* default_context_;
    Oid sequence_ = InvalidOid;
    TupleTableSlot* old_row_;
};

class ReportingOutput final : public Output {
public:
    using Report = FunctionRef<void(const String& problem)>;

    ReportingOutput(const Layout& layout, Report report) : layout_(layout), report_(report) {}

    int64 next_number() override { return 0; }
    void insert(Cells wanted) override;
    void update(HeapTuple tuple, Cells stored, Cells wanted) override;
    void remove(HeapTuple tuple, Cells stored) override;

private:
    void report(Cells row, const String& problem) const;

    const Layout& layout_;
    Report report_;
};

} // namespace cdc::model
