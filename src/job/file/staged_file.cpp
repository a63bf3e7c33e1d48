#include "job/file/staged_file.hpp"

#include <unistd.h>

#include "job/file/text_file.hpp"
#include "pg/compat.hpp"
#include "pg/error.hpp"

extern "C" {
#include "common/hashfn.h"
#include "storage/fd.h"
}

namespace cdc::job {
namespace {

// A link is written through, as COPY would.
String real_path(const String& path) {
    std::array<char, PATH_MAX> resolved{};
    if (realpath(path.c_str(), resolved.data()) != nullptr) {
        return resolved.data();
    }
    const std::size_t slash = path.view().rfind('/');
    if (errno != ENOENT || realpath(String(path.view().substr(0, slash + 1)).c_str(), resolved.data()) == nullptr) {
        fail_on_file("write", path);
    }
    return text("{}{}", resolved.data(), path.view().substr(slash));
}

String staged_path(ObjectId job, const String& path, const char* suffix = "") {
    const std::size_t name = path.view().rfind('/') + 1;
    return text("{}.{}.cdc-{}-{}{}", path.view().substr(0, name), path.view().substr(name), MyDatabaseId, job, suffix);
}

// Flows into one file take turns, in whichever database. The lock has to outlast the step's commit.
LOCKTAG file_lock(const String& path) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, PG_UINT32_MAX,
                       hash_bytes(reinterpret_cast<const unsigned char*>(path.data()), static_cast<int>(path.size())),
                       0);
    return tag;
}

void unlock_file(const String& path) {
    if (const LOCKTAG tag = file_lock(path); pg::compat::holds_lock(tag, ExclusiveLock)) {
        LockRelease(&tag, ExclusiveLock, true);
    }
}

// The status of a file that may be written. Nothing if there is no such file.
std::optional<struct stat> writable_file(const String& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    if (!S_ISREG(status.st_mode)) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("\"{}\" is not a regular file", path));
    }
    if (access(path.c_str(), W_OK) != 0) {
        fail_on_file("write", path);
    }
    return status;
}

// A file that is put together from pieces of text.
class Assembly {
public:
    // The file gets the permissions of `model`, and its text is converted from UTF-8 if `utf16` names an encoding.
    Assembly(const String& path, const struct stat& model, const String& utf16)
        : path_(path), file_(AllocateFile(path.c_str(), PG_BINARY_W)) {
        if (file_ == nullptr || fchmod(fileno(file_), model.st_mode & ACCESSPERMS) != 0) {
            fail_on_file("write", path);
        }
        if (!utf16.empty()) {
            encoder_.emplace("UTF-8", utf16);
        }
    }

    // A piece may end within a character.
    void add(StringView piece) {
        CHECK_FOR_INTERRUPTS();
        last_ = piece.back();
        if (!encoder_) {
            put(piece);
            return;
        }
        unconverted_ += piece;
        convert(longest_character - 1);
    }

    void add_file(const String& path, const String& utf16) {
        TextFile source(path, utf16);
        std::array<char, BLCKSZ> buffer{};
        int64 offset = 0;
        while (const std::size_t bytes = source.read(offset, buffer)) {
            add({buffer.data(), bytes});
        }
        source.close();
    }

    void end_line() {
        if (last_ != '\n' && last_ != '\r') {
            add("\n");
        }
    }

    void close() {
        convert(0);
        if (FreeFile(file_) != 0) {
            fail_on_file("write", path_);
        }
    }

private:
    static constexpr std::size_t longest_character = 4;

    void convert(std::size_t bytes_to_leave) {
        std::array<char, BLCKSZ> buffer{};
        StringView rest = unconverted_;
        while (encoder_ && rest.size() > bytes_to_leave) {
            put({buffer.data(), encoder_->convert(rest, buffer)});
        }
        unconverted_.erase(0, unconverted_.size() - rest.size());
    }

    void put(StringView bytes) {
        if (fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) {
            fail_on_file("write", path_);
        }
    }

    String path_;
    FILE* file_;
    std::optional<Converter> encoder_;
    String unconverted_;
    char last_ = '\n';
};

// The server's own fsync routine stops the server if it fails, which suits the server's data but not a user's file.
void flush_to_disk(const String& path, bool is_folder) {
    fsync_fname_ext(path.c_str(), is_folder, false, ERROR);
}

void flush_folder_of(const String& path) {
    flush_to_disk(path.view().substr(0, path.view().rfind('/') + 1), true);
}

} // namespace

String claim_file(const String& path) {
    String file = real_path(path);
    const LOCKTAG lock = file_lock(file);
    LockAcquire(&lock, ExclusiveLock, true, false);
    return file;
}

StagedFile::StagedFile(ObjectId job, const String& path, bool keeps_contents)
    : job_(job), path_(path), old_(writable_file(path)), appends_(keeps_contents && old_ && old_->st_size > 0) {}

void StagedFile::write(const Format& format, FunctionRef<void(const String&)> write_to) const {
    const String staged = staged_path(job_, path_);
    const bool is_assembled = appends_ || format.skip_rows > 0 || !format.utf16().empty();
    const String rows = is_assembled ? staged_path(job_, path_, "-rows") : staged;
    if (old_) {
        Assembly(rows, *old_, {}).close(); // so that the rows are never more readable than the file's
    }
    write_to(rows);
    if (is_assembled) {
        struct stat model {};
        if (stat(rows.c_str(), &model) != 0) {
            fail_on_file("write", rows);
        }
        Assembly file(staged, model, format.utf16());
        if (appends_) {
            file.add_file(path_, format.utf16());
            file.end_line();
        }
        for (int64 line = 0; !appends_ && line < format.skip_rows; ++line) {
            file.add("\n");
        }
        file.add_file(rows, {});
        file.close();
        unlink(rows.c_str());
    }
    flush_to_disk(staged, false);
    flush_folder_of(staged);
    ForceSyncCommit();
}

void publish_file(ObjectId job, const String& path) {
    const LOCKTAG lock = file_lock(path);
    LockAcquire(&lock, ExclusiveLock, false, false);
    unlock_file(path);
    if (rename(staged_path(job, path).c_str(), path.c_str()) == 0) {
        flush_folder_of(path);
    } else if (errno != ENOENT) {
        fail_on_file("replace", path);
    }
}

void discard_file(ObjectId job, const String& path) {
    for (const char* suffix : {"", "-rows"}) {
        unlink(staged_path(job, path, suffix).c_str());
    }
    unlock_file(path);
}

} // namespace cdc::job
