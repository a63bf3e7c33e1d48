#include "pg/compat_copy.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "commands/copyfrom_internal.h"
}

namespace cdc::pg::compat {
namespace {

// COPY wants a table, but splitting fields only takes its name and a column count to start from.
Relation placeholder_table() {
    auto* table = make<RelationData>();
    table->rd_rel = make<FormData_pg_class>();
    table->rd_att = CreateTemplateTupleDesc(1);
    TupleDescInitEntry(table->rd_att, 1, "field", TEXTOID, -1, 0);
    return table;
}

} // namespace

void CopyReader::begin(Source source, List* options) {
    end_marker_ = pstrdup("\\.");
    state_ = BeginCopyFrom(nullptr, placeholder_table(), nullptr, nullptr, false, source, NIL, options);
}

void CopyReader::end() {
    EndCopyFrom(state_);
}

bool CopyReader::next() {
    state_->eol_type = EOL_UNKNOWN; // each line may end in its own way
    is_at_end_marker_ = false;
    char** fields = nullptr;
    int count = 0;
    if (!NextCopyFromRawFields(state_, &fields, &count)) {
        // Before version 18, COPY takes a line `\.` for the end of the file.
        is_at_end_marker_ = true;
        fields_ = {&end_marker_, 1};
        return !state_->input_reached_eof;
    }
    fields_ = {fields, static_cast<std::size_t>(count)};
    ends_in_crlf_ = state_->eol_type == EOL_UNKNOWN ? ends_in_crlf_ : state_->eol_type == EOL_CRNL;
    return true;
}

StringView CopyReader::record() const {
    return is_at_end_marker_ ? StringView(end_marker_) : StringView(state_->line_buf.data, state_->line_buf.len);
}

uint64 CopyReader::bytes_read() const {
    return state_->bytes_processed;
}

} // namespace cdc::pg::compat
