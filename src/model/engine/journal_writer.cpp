#include "model/engine/journal_writer.hpp"

#include "catalog/numbers.hpp"
#include "catalog/relations.hpp"

namespace cdc::model {

void start_readers_over(ObjectId model) {
    catalog::execute("UPDATE cdc.dependencies SET first_unread = 0 WHERE reads_id = $1 AND is_following", {model});
}

JournalWriter::JournalWriter(const catalog::Object& model, const Layout& layout)
    : model_(model.id), layout_(layout), columns_(layout.journaled()) {
    // A reader that starts over still needs the journal for its rows of forgotten partitions, and a fact for the
    // deleted rows that it keeps and for its old snapshots.
    is_wanted_ = !catalog::query(R"(
        SELECT FROM cdc.dependencies d WHERE reads_id = $1 AND is_following AND (first_unread IS DISTINCT FROM 0 OR EXISTS (
            SELECT FROM cdc.dependencies s JOIN cdc.forgotten f ON f.object_id = s.reads_id WHERE s.object_id = d.object_id)
            OR EXISTS (SELECT FROM cdc.objects o WHERE o.object_id = d.object_id AND o.kind = 'fact'
                       AND o.options @? '$.settings ? (@.ignores_deletes == true || @.keep_after != null || @.every != null)')))",
                                 {model.id})
                      .empty();
    const Oid journal = catalog::find_relation(model.id, journal_role);
    if (!is_wanted_ || columns_.empty() || journal == InvalidOid) {
        return;
    }
    const pg::Row last =
        catalog::query("SELECT max(last_batch) FROM cdc.dependencies WHERE reads_id = $1", {model.id}).front();
    batch_ = catalog::next_number("journal_batches", last.get<int64>(0));
    writer_ = pg::make<pg::TableWriter>(journal);
    positions_ = {pg::require_column(writer_->relation(), "hdr__batch", INT8OID),
                  pg::require_column(writer_->relation(), "hdr__sign", INT2OID)};
    for (const Field& field : layout.fields(columns_)) {
        positions_.push_back(pg::require_column(writer_->relation(), field.name, field.type.type));
    }
}

void JournalWriter::record(Cells before, Cells after) {
    if (!is_wanted_ || starts_over_) {
        return;
    }
    // Without its table, which the owner may drop, a journal can only tell the readers to start over.
    starts_over_ = (layout_.only_grows && !before.empty()) || (writer_ == nullptr && !columns_.empty());
    const auto is_same = [&](std::size_t i) { return layout_.columns[i].field.same(before[i], after[i]); };
    if (starts_over_ || writer_ == nullptr ||
        (!before.empty() && !after.empty() && std::all_of(columns_.begin(), columns_.end(), is_same))) {
        return;
    }
    if (!before.empty()) {
        add(before, -1);
    }
    if (!after.empty()) {
        add(after, 1);
    }
}

void JournalWriter::add(Cells row, int16 sign) {
    const pg::NewRow entry = writer_->row();
    entry.set(positions_[0], Int64GetDatum(batch_));
    entry.set(positions_[1], Int16GetDatum(sign));
    for (std::size_t i = 0; i < columns_.size(); ++i) {
        entry.set(positions_[i + 2], row[columns_[i]].value, row[columns_[i]].isnull);
    }
    writer_->insert(entry);
    has_rows_ = true;
}

void JournalWriter::finish() {
    if (writer_ != nullptr) {
        writer_->finish();
        std::destroy_at(writer_);
    }
    if (starts_over_) {
        start_readers_over(model_);
    } else if (has_rows_) {
        catalog::execute(R"(
            UPDATE cdc.dependencies SET first_unread = coalesce(first_unread, $2), last_batch = $2
            WHERE reads_id = $1 AND is_following)",
                         {model_, batch_});
    }
}

} // namespace cdc::model
