// COPY's splitter of records, without a table. Its public interface wants an open table, refuses a file whose lines end
// in different ways, and hides the text of a record. Only compat_copy.cpp knows the private state that gets around
// that, so check that file against commands/copyfrom_internal.h for each new version of PostgreSQL.
#pragma once

#include "pg/server.hpp"

struct CopyFromStateData;

namespace cdc::pg::compat {

class CopyReader {
public:
    // Fills `buffer` with up to `most` bytes of input, and returns how many.
    using Source = int (*)(void* buffer, int least, int most);

    // `options` are those of a COPY statement. The reader lives in the current memory context.
    void begin(Source source, List* options);

    // Does nothing unless the reader has begun. The reader can then begin again, also after an error.
    void end();

    // Moves to the next record. False at the end of the input.
    bool next();

    std::span<char*> fields() const { return fields_; }

    // The record's text without its line end. While the Source is called, it is the part that has been read so far.
    StringView record() const;

    // The text after the record, as far as the Source has given it.
    StringView unread() const;

private:
    CopyFromStateData* state_ = nullptr;
    std::span<char*> fields_;
    char* end_marker_ = nullptr; // the one field of a line `\.`
    bool is_at_end_marker_ = false;
};

} // namespace cdc::pg::compat
