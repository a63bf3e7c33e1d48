#include "job/file/staged_file.hpp"

#include <unistd.h>

#include "job/file/lines.hpp"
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

// Returns the last byte copied, or a newline if the file is empty.
char copy_bytes(const String& from, FILE* to, const String& to_path) {
    FILE* source = AllocateFile(from.c_str(), PG_BINARY_R);
    if (source == nullptr) {
        fail_on_file("open", from);
    }
    char last = '\n';
    std::array<char, BLCKSZ> buffer{};
    while (const std::size_t bytes = fread(buffer.data(), 1, buffer.size(), source)) {
        CHECK_FOR_INTERRUPTS();
        if (fwrite(buffer.data(), 1, bytes, to) != bytes) {
            fail_on_file("write", to_path);
        }
        last = buffer[bytes - 1];
    }
    if (ferror(source) != 0) {
        fail_on_file("read", from);
    }
    FreeFile(source);
    return last;
}

FILE* create_like(const String& path, const struct stat& model) {
    FILE* file = AllocateFile(path.c_str(), PG_BINARY_W);
    if (file == nullptr || fchmod(fileno(file), model.st_mode & ACCESSPERMS) != 0) {
        fail_on_file("write", path);
    }
    return file;
}

void concatenate(const String& first, const String& second, FILE* to, const String& to_path) {
    if (const char last = copy_bytes(first, to, to_path); last != '\n' && last != '\r') {
        putc('\n', to);
    }
    copy_bytes(second, to, to_path);
    if (FreeFile(to) != 0) {
        fail_on_file("write", to_path);
    }
}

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

void StagedFile::write(FunctionRef<void(const String&)> write_to) const {
    const String staged = staged_path(job_, path_);
    const String added = appends_ ? staged_path(job_, path_, "-rows") : staged;
    if (old_) {
        FreeFile(create_like(added, *old_)); // so that the rows are never more readable than the file's
    }
    write_to(added);
    if (old_ && appends_) {
        concatenate(path_, added, create_like(staged, *old_), staged);
        unlink(added.c_str());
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
