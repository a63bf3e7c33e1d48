#include "capture/bell.hpp"

#include "pg/memory.hpp"

extern "C" {
#include "storage/ipc.h"
#include "storage/proc.h"
}

namespace cdc::capture::bell {
namespace {

// A set of instances, which may seem to have others too.
using Instances = uint64;

// A process keeps its place from its first wait until it exits. It takes the lowest, so that writers have few to read.
struct Listener {
    std::atomic<PGPROC*> process;
    std::atomic<Oid> database;
    std::atomic<Instances> awaited; // the first writer to ring empties it, which spares the others the signal
};

struct alignas(Listener) Header {
    std::atomic<int> places_used;
};

Header* header = nullptr;
Listener* listeners = nullptr;
Listener* own_place = nullptr;
Instances noted = 0;

Instances set_of(ObjectId instance) {
    return Instances{1} << (static_cast<uint32>(instance) % std::numeric_limits<Instances>::digits);
}

void find_listeners() {
    if (header == nullptr) {
        header =
            static_cast<Header*>(pg::shared_memory("pg_cdc bell", sizeof(Header) + sizeof(Listener) * MaxBackends));
        listeners = reinterpret_cast<Listener*>(header + 1);
    }
}

void leave_place(int /*code*/, Datum /*argument*/) {
    stop_listening();
    std::exchange(own_place, nullptr)->process.store(nullptr);
}

void take_place() {
    find_listeners();
    int place = 0;
    for (PGPROC* none = nullptr; !listeners[place].process.compare_exchange_strong(none, MyProc); none = nullptr) {
        place = (place + 1) % MaxBackends;
    }
    own_place = &listeners[place];
    own_place->database.store(MyDatabaseId);
    before_shmem_exit(leave_place, 0);
    int used = header->places_used.load();
    while (used <= place && !header->places_used.compare_exchange_weak(used, place + 1)) {
    }
}

void await(Instances instances) {
    if (own_place == nullptr) {
        take_place();
    }
    own_place->awaited.store(instances);
}

} // namespace

void listen(const Vector<ObjectId>& instances) {
    Instances awaited = 0;
    for (const ObjectId instance : instances) {
        awaited |= set_of(instance);
    }
    await(awaited);
}

void listen_to_all() {
    await(~Instances{0});
}

void stop_listening() {
    if (own_place != nullptr) {
        own_place->awaited.store(0);
    }
}

bool is_listening() {
    return own_place != nullptr && own_place->awaited.load() != 0;
}

void note(ObjectId instance) {
    find_listeners();
    noted |= set_of(instance);
}

// The commit has passed a memory barrier on becoming visible, so a listener whom this misses will see the commit.
void ring() {
    const Instances changed = std::exchange(noted, 0);
    if (changed == 0) {
        return;
    }
    for (Listener& listener : std::span(listeners, header->places_used.load())) {
        if ((listener.awaited.load() & changed) == 0 || listener.database.load() != MyDatabaseId ||
            listener.awaited.exchange(0) == 0) {
            continue;
        }
        if (PGPROC* process = listener.process.load()) {
            SetLatch(&process->procLatch);
        }
    }
}

} // namespace cdc::capture::bell
