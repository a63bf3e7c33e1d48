// Shared structures are taken from the room that the server keeps to spare, where older libraries look for them too.
// But the lock table takes that room when it overflows, and never gives it back. A structure that no longer fits gets a
// dynamic segment, and a file tells other processes the segment's handle. Since the room never grows, no library can
// make a second structure of that name there afterwards.
#include <fcntl.h>
#include <unistd.h>

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "storage/dsm.h"
#include "storage/fd.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
}

namespace cdc::pg {
namespace {

// A segment starts with its structure's name: a file may be left from before a restart, and its handle reused.
constexpr std::size_t segment_label_bytes = PG_CACHE_LINE_SIZE;

// Backups leave this folder's files out.
String handle_file(const char* name) {
    String path = text("{}/{}", PG_DYNSHMEM_DIR, name);
    std::replace(path.begin(), path.end(), ' ', '_');
    return path;
}

[[noreturn]] void fail_on_handle_file(const String& path) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not access file \"%s\": %m", path.c_str()));
    pg_unreachable();
}

std::optional<dsm_handle> read_handle(const String& path) {
    const int file = OpenTransientFile(path.c_str(), O_RDONLY | PG_BINARY);
    if (file < 0 && errno == ENOENT) {
        return std::nullopt;
    }
    dsm_handle handle = 0;
    const ssize_t bytes = file < 0 ? -1 : read(file, &handle, sizeof(handle));
    if (bytes < 0) {
        fail_on_handle_file(path);
    }
    CloseTransientFile(file);
    return bytes == sizeof(handle) ? std::optional(handle) : std::nullopt;
}

void write_handle(const String& path, dsm_handle handle) {
    const int file = OpenTransientFile(path.c_str(), O_WRONLY | O_CREAT | PG_BINARY);
    if (file < 0 || write(file, &handle, sizeof(handle)) != sizeof(handle) || CloseTransientFile(file) != 0) {
        fail_on_handle_file(path);
    }
}

void* find_in_segment(const char* name, std::size_t bytes) {
    const std::optional<dsm_handle> handle = read_handle(handle_file(name));
    dsm_segment* segment = handle && dsm_find_mapping(*handle) == nullptr ? dsm_attach(*handle) : nullptr;
    if (segment == nullptr) {
        return nullptr;
    }
    auto* start = static_cast<char*>(dsm_segment_address(segment));
    if (dsm_segment_map_length(segment) < segment_label_bytes + bytes ||
        std::strncmp(start, name, segment_label_bytes) != 0) {
        dsm_detach(segment);
        return nullptr;
    }
    dsm_pin_mapping(segment);
    return start + segment_label_bytes;
}

void* make_segment(const char* name, std::size_t bytes) {
    dsm_segment* segment = dsm_create(segment_label_bytes + bytes, 0);
    write_handle(handle_file(name), dsm_segment_handle(segment));
    dsm_pin_segment(segment);
    dsm_pin_mapping(segment);
    auto* start = static_cast<char*>(dsm_segment_address(segment));
    std::memset(start, 0, segment_label_bytes + bytes);
    strlcpy(start, name, segment_label_bytes);
    return start + segment_label_bytes;
}

// Null if there is no room. The server has released its own lock by the time that it says so.
void* find_or_make_in_spare_room(const char* name, std::size_t bytes) {
    void* memory = nullptr;
    bool found = false;
    const uint32 holdoffs = InterruptHoldoffCount;
    if (ErrorData* error = catch_error([&] { memory = ShmemInitStruct(name, bytes, &found); })) {
        InterruptHoldoffCount = holdoffs;
        if (error->sqlerrcode != ERRCODE_OUT_OF_MEMORY) {
            ReThrowError(error);
        }
        return nullptr;
    }
    return found ? memory : std::memset(memory, 0, bytes);
}

} // namespace

void* shared_memory(const char* name, std::size_t bytes) {
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    void* memory = find_in_segment(name, bytes);
    if (memory == nullptr) {
        memory = find_or_make_in_spare_room(name, bytes);
    }
    if (memory == nullptr) {
        memory = make_segment(name, bytes);
    }
    LWLockRelease(AddinShmemInitLock);
    return memory;
}

} // namespace cdc::pg
