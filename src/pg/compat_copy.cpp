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
    if (state_ != nullptr) {
        EndCopyFrom(std::exchange(state_, nullptr));
    }
    is_at_end_marker_ = false;
}

bool CopyReader::next() {
    const bool follows_return =
        is_at_end_marker_ && state_->input_buf_index > 0 && state_->input_buf[state_->input_buf_index - 1] == '\r';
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
    // COPY takes only the CR of an end marker's CRLF, and the LF is no line of its own.
    return follows_return && state_->line_buf.len == 0 && state_->eol_type == EOL_NL ? next() : true;
}

StringView CopyReader::record() const {
    return is_at_end_marker_ ? StringView(end_marker_) : StringView(state_->line_buf.data, state_->line_buf.len);
}

StringView CopyReader::unread() const {
    return {state_->input_buf + state_->input_buf_index, static_cast<std::size_t>(INPUT_BUF_BYTES(state_))};
}

} // namespace cdc::pg::compat
