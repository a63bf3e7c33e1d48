#include "sink/target/row_senders.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "libpq/pqformat.h"
}

namespace cdc::sink {
namespace {

constexpr int copy_chunk_bytes = 64 * 1024;
constexpr int batch_bytes = 4 * 1024 * 1024;
constexpr int batch_size = 5000;

// In COPY's text format. No server encoding has these bytes inside another character.
void append_field(StringInfo line, const char* field) {
    if (field == nullptr) {
        appendBinaryStringInfoNT(line, "\\N", 2);
        return;
    }
    for (;;) {
        const std::size_t plain = std::strcspn(field, "\\\t\n\r");
        appendBinaryStringInfoNT(line, field, static_cast<int>(plain));
        const char special = field[plain];
        if (special == '\0') {
            return;
        }
        appendStringInfoCharMacro(line, '\\');
        appendStringInfoCharMacro(line, special == '\n' ? 'n' : special == '\r' ? 'r' : special);
        field += plain + 1;
    }
}

// One text[] for each column, in the binary format of the protocol.
class Batch {
public:
    void add(Fields fields) {
        if (rows_ == 0) {
            begin(fields.size());
        }
        for (std::size_t i = 0; i < fields.size(); ++i) {
            const int length = fields[i] == nullptr ? -1 : static_cast<int>(std::strlen(fields[i]));
            pq_sendint32(&arrays_[i], length);
            if (length > 0) {
                appendBinaryStringInfoNT(&arrays_[i], fields[i], length);
                bytes_ += length;
            }
        }
        ++rows_;
    }

    bool is_full() const { return rows_ >= batch_size || bytes_ >= batch_bytes; }

    void send(Connection& connection, const Vector<Sql>& statements) {
        if (rows_ == 0) {
            return;
        }
        const uint32 length = pg_hton32(std::exchange(rows_, 0));
        for (const StringInfoData& array : arrays_) {
            std::memcpy(array.data + length_offset, &length, sizeof length);
        }
        for (const Sql& statement : statements) {
            connection.send(statement, {arrays_.data(), arrays_.size()});
        }
    }

private:
    static constexpr std::size_t length_offset = 3 * sizeof(int32);

    void begin(std::size_t columns) {
        const pg::InContext lasting(context_);
        while (arrays_.size() < columns) {
            initStringInfo(&arrays_.emplace_back());
        }
        for (StringInfoData& array : arrays_) {
            resetStringInfo(&array);
            // The dimensions, whether there may be NULLs, the element type, the length, and the lower bound.
            for (const uint32 word : {1U, 1U, uint32{TEXTOID}, 0U, 1U}) {
                pq_sendint32(&array, word);
            }
        }
        bytes_ = 0;
    }

    MemoryContext context_ = CurrentMemoryContext;
    Vector<StringInfoData> arrays_;
    int rows_ = 0;
    int64 bytes_ = 0;
};

} // namespace

int64 copy_rows(Connection& connection, const Sql& statement, const String& first, RowSource rows) {
    const pg::Scratch scratch;
    const pg::InContext scope(scratch);
    StringInfoData chunk;
    initStringInfo(&chunk);
    int64 count = 0;
    const auto send_chunk = [&] {
        connection.copy({chunk.data, static_cast<std::size_t>(chunk.len)});
        resetStringInfo(&chunk);
    };
    rows([&](Fields fields) {
        if (count++ == 0) {
            connection.begin_copy(statement);
        }
        append_field(&chunk, first.c_str());
        for (const char* field : fields) {
            appendStringInfoCharMacro(&chunk, '\t');
            append_field(&chunk, field);
        }
        appendStringInfoCharMacro(&chunk, '\n');
        if (chunk.len >= copy_chunk_bytes) {
            send_chunk();
        }
    });
    if (count > 0) {
        send_chunk();
        connection.end_copy();
    }
    return count;
}

Sql batch_column(std::size_t index) {
    return sql("r.c{number}", {{"number", index + 1}});
}

// For a reference table, Citus computes a stable cast in advance, which it can't do around unnest().
Sql batch_rows(const Vector<Sql>& types) {
    Vector<Sql> arrays;
    for (const Sql& type : types) {
        const bool is_array = type.text().view().ends_with("[]");
        arrays.push_back(
            sql(is_array ? "unnest(${number})::{type} AS c{number}" : "unnest(${number}::{type}[]) AS c{number}",
                {{"number", arrays.size() + 1}, {"type", type}}));
    }
    return "(SELECT " + join(arrays) + ") r";
}

int64 send_batches(Connection& connection, const Vector<Sql>& statements, RowSource rows) {
    const pg::Scratch scratch;
    const pg::InContext scope(scratch);
    Batch batch;
    int64 count = 0;
    rows([&](Fields fields) {
        ++count;
        batch.add(fields);
        if (batch.is_full()) {
            batch.send(connection, statements);
        }
    });
    batch.send(connection, statements);
    return count;
}

} // namespace cdc::sink
