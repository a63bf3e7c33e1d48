#include "job/file/reader.hpp"

#include "catalog/relations.hpp"
#include "core/ascii.hpp"
#include "job/file/cells.hpp"
#include "job/file/header.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "utils/typcache.h"
}

namespace cdc::job {
namespace {

// Rows are converted in batches, so that they share the subtransaction that catches a bad one.
constexpr std::size_t rows_per_read = 512;
constexpr std::size_t bytes_per_read = 256 * 1024;

FileWatch* file_watch = nullptr;

class FileReader {
public:
    FileReader(const catalog::Object& format, Oid row_type, const String& path)
        : format_(format), shape_(lookup_rowtype_tupdesc_copy(row_type, -1)), lines_(format_, path),
          values_(shape_->natts), nulls_(shape_->natts, true) {
        for (const pg::Column& column : format_.columns) {
            cells_.emplace_back(format_, column);
        }
        if (ErrorData* error = pg::attempt([&] { header_.emplace(format_, lines_); })) {
            explain(error, lines_.first_line());
            ReThrowError(error);
        }
        if (file_watch != nullptr) {
            file_watch->saw_file = true;
            ++file_watch->open_files;
        }
    }

    // The next row, or null at the end of the file.
    HeapTuple next() {
        while (given_ == batch_.size()) {
            if (error_ != nullptr) {
                deliver_error();
            }
            if (at_end_) {
                return nullptr;
            }
            read_batch();
        }
        const ReadRow& row = batch_[given_++];
        if (file_watch != nullptr) {
            file_watch->latest.line = row.line;
            file_watch->latest.text.assign(row.record.data(), row.record.size());
        }
        return row.tuple;
    }

    void close() {
        lines_.close();
        if (file_watch != nullptr) {
            --file_watch->open_files;
        }
    }

private:
    struct ReadRow {
        HeapTuple tuple;
        int64 line;
        StringView record;
    };

    // A batch ends at a bad row, whose error waits until the query asks for that row.
    void read_batch() {
        batch_.clear();
        given_ = 0;
        MemoryContextReset(batch_memory_);
        const pg::InContext scope(batch_memory_);
        error_ = pg::attempt([&] {
            for (std::size_t bytes = 0; batch_.size() < rows_per_read && bytes < bytes_per_read;
                 bytes += lines_.record().size()) {
                is_in_row_ = false;
                column_ = nullptr;
                at_end_ = !lines_.next();
                if (at_end_) {
                    break;
                }
                read_row();
            }
        });
        if (file_watch != nullptr) {
            file_watch->log.show_progress(lines_.share_read() / 2);
        }
    }

    void read_row() {
        const StringView record = lines_.record();
        is_in_row_ = true;
        lines_.require_sound_quotes();
        header_->check(lines_, std::exchange(is_first_row_, false));
        header_->remove_padding(lines_);
        for (std::size_t i = 0; i < cells_.size(); ++i) {
            column_ = &format_.columns[i];
            const NullableDatum value = cells_[i].read(lines_.fields()[header_->field_of(i)]);
            values_[column_->position] = value.value;
            nulls_[column_->position] = value.isnull;
        }
        batch_.push_back(
            {heap_form_tuple(shape_, values_.data(), nulls_.data()),
             lines_.line(),
             {static_cast<char*>(std::memcpy(palloc(record.size()), record.data(), record.size())), record.size()}});
    }

    void deliver_error() {
        const pg::InContext scope(batch_memory_);
        ErrorData* error = std::exchange(error_, nullptr);
        explain(error, lines_.line());
        if (file_watch == nullptr) {
            ReThrowError(error);
        }
        if (!is_in_row_ && !lines_.is_at_bad_row()) {
            file_watch->log.raise(error, {lines_.line(), {}});
        }
        file_watch->log.reject(error, {lines_.line(), lines_.record()});
    }

    void explain(ErrorData* error, int64 line) const {
        const String advice = advice_for(*error);
        error->message =
            pstrdup(text("file \"{}\", line {}{}: {}{}{}", lines_.path(), line,
                         column_ == nullptr ? String() : text(", column \"{}\"", column_->name), error->message,
                         advice.empty()                              ? ""
                         : StringView(error->message).ends_with('?') ? " Or "
                                                                     : ": ",
                         advice)
                        .c_str());
    }

    // Names the option that may read the file, for errors that come from COPY or from a type.
    String advice_for(const ErrorData& error) const {
        if (error.sqlerrcode == ERRCODE_CHARACTER_NOT_IN_REPERTOIRE ||
            error.sqlerrcode == ERRCODE_UNTRANSLATABLE_CHARACTER) {
            const String extension = foreign_extension(lines_.path());
            return extension.empty()
                       ? String("does the format need another encoding, such as 'WIN1252', 'UTF-16' or 'UTF8'?")
                       : text("only delimited text can be read, so unpack the {} file or save it as CSV", extension);
        }
        if (column_ == nullptr) {
            return {};
        }
        const std::size_t i = column_ - format_.columns.data();
        const char* field = lines_.fields()[header_->field_of(i)];
        if (!cells_[i].is_word(field)) {
            return {};
        }
        const std::optional<int64> footer = lines_.footer_from_here();
        return text("should null_string be {}{}?", quote_literal_cstr(String(trimmed(field)).c_str()),
                    footer ? text(", or skip_footer {}", *footer) : String());
    }

    const Format format_;
    TupleDesc shape_;
    LineReader lines_;
    std::optional<Header> header_;
    Vector<Cell> cells_;
    Vector<Datum> values_;
    Vector<bool> nulls_;
    MemoryContext batch_memory_ = pg::create_context(CurrentMemoryContext);
    Vector<ReadRow> batch_;
    std::size_t given_ = 0;
    ErrorData* error_ = nullptr;
    const pg::Column* column_ = nullptr; // the column being converted
    bool is_in_row_ = false;             // whether an error is the present row's alone
    bool is_first_row_ = true;
    bool at_end_ = false;
};

FileReader* open_reader(const pg::Call& call) {
    if (!pg::acts_for(ROLE_PG_READ_SERVER_FILES)) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to read a file on the server",
                 {.detail = "As for COPY, it takes the privileges of the role pg_read_server_files."});
    }
    const Oid row_type = get_fn_expr_argtype(call.info()->flinfo, 0);
    const ObjectId format = catalog::find_user(get_typ_typrelid(row_type), row_type_role);
    if (format == 0) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("type {} belongs to no file format", format_type_be(row_type)));
    }
    return pg::make<FileReader>(catalog::get_object(format), row_type, call.get<String>("path"));
}

void close_reader(Datum reader) {
    pg::guard([reader] { reinterpret_cast<FileReader*>(DatumGetPointer(reader))->close(); });
}

} // namespace

void watch_files(FileWatch& watch, FunctionRef<void()> body) {
    pg::with_value(file_watch, &watch, body);
}

Datum next_file_row(const pg::Call& call) {
    FunctionCallInfo fcinfo = call.info();
    const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext* first = SRF_FIRSTCALL_INIT();
        const pg::InContext lasting(first->multi_call_memory_ctx);
        first->user_fctx = open_reader(call);
        RegisterExprContextCallback(result->econtext, close_reader, PointerGetDatum(first->user_fctx));
    }
    FuncCallContext* state = SRF_PERCALL_SETUP();
    auto* reader = static_cast<FileReader*>(state->user_fctx);
    if (HeapTuple row = reader->next()) {
        SRF_RETURN_NEXT(state, HeapTupleGetDatum(row));
    }
    UnregisterExprContextCallback(result->econtext, close_reader, PointerGetDatum(reader));
    reader->close();
    SRF_RETURN_DONE(state);
}

} // namespace cdc::job
