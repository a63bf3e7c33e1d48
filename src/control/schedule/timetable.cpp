#include "control/schedule/timetable.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "common/hashfn.h"
}

namespace cdc::control {
namespace {

constexpr int64 longest_pause = 16 * USECS_PER_SEC;

// Objects are numbered anew when the extension is created again, so the key has a table of its catalog.
struct NoteKey {
    Oid database;
    Oid catalog_table;
    Chore chore;

    friend bool operator==(const NoteKey&, const NoteKey&) = default;
};

struct SharedNote {
    NoteKey key;
    TimestampTz written_at;
    Turn turn;
};

// A key has its place in one bucket, where a new note replaces the oldest.
struct Bucket {
    std::atomic<bool> is_locked;
    std::array<SharedNote, 6> notes;
};

using Buckets = std::array<Bucket, 64>;

NoteKey key_of(Chore chore) {
    return {MyDatabaseId, catalog::relation("objects"), chore};
}

// `visit` must not allocate, wait or raise.
void with_bucket(const NoteKey& key, FunctionRef<void(std::span<SharedNote>)> visit) {
    static Buckets* buckets = nullptr;
    if (buckets == nullptr) {
        buckets = static_cast<Buckets*>(pg::shared_memory("pg_cdc timetable", sizeof(Buckets)));
    }
    Bucket& bucket =
        (*buckets)[hash_bytes(reinterpret_cast<const unsigned char*>(&key), sizeof(key)) % buckets->size()];
    while (bucket.is_locked.exchange(true, std::memory_order_acquire)) {
        pg_usleep(10);
    }
    visit(bucket.notes);
    bucket.is_locked.store(false, std::memory_order_release);
}

} // namespace

void Turn::set_back(TimestampTz now, int64 first_pause) {
    constexpr int32 most_doublings = 16;
    retry_at = now + std::min(first_pause << std::min(setbacks++, most_doublings), longest_pause);
}

// A clock that was set back must not lengthen the pause.
bool Turn::must_wait(TimestampTz now) const {
    return now < retry_at && retry_at <= now + longest_pause;
}

Timetable::Note Timetable::latest(Chore chore) const {
    const auto known = own_.find(chore);
    Note note = known == own_.end() ? Note{} : known->second;
    const NoteKey key = key_of(chore);
    with_bucket(key, [&](std::span<SharedNote> notes) {
        for (const SharedNote& shared : notes) {
            if (shared.key == key && shared.written_at > note.written_at) {
                note = {shared.written_at, shared.turn};
            }
        }
    });
    return note;
}

Turn Timetable::turn_of(Chore chore) const {
    return latest(chore).turn;
}

void Timetable::update(Chore chore, FunctionRef<void(Turn&)> change) {
    Note note = latest(chore);
    change(note.turn);
    note.written_at = std::max(GetCurrentTimestamp(), note.written_at + 1);
    own_[chore] = note;
    const NoteKey key = key_of(chore);
    with_bucket(key, [&](std::span<SharedNote> notes) {
        const auto age = [&](const SharedNote& shared) { return std::pair(shared.key != key, shared.written_at); };
        *std::min_element(notes.begin(), notes.end(), [&](const auto& a, const auto& b) { return age(a) < age(b); }) = {
            key, note.written_at, note.turn};
    });
}

} // namespace cdc::control
