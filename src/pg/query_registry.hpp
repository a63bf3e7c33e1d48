// Objects of running queries that a callback of the server has no other way to find.
#pragma once

#include "pg/memory.hpp"

extern "C" {
#include "lib/ilist.h"
}

namespace cdc::pg {

// An object stays on it until the memory context that was current when it was added goes, also after an error.
template <class T>
class QueryRegistry {
public:
    void add(T* object) {
        auto* entry = make<Entry>();
        entry->object = object;
        entry->leave.func = [](void* link) { dlist_delete(static_cast<dlist_node*>(link)); };
        entry->leave.arg = &entry->link;
        dlist_push_head(&entries_, &entry->link);
        MemoryContextRegisterResetCallback(CurrentMemoryContext, &entry->leave);
    }

    // The newest object that passes a test; null if none does.
    template <class Test>
    T* find(Test test) const {
        for (dlist_node* link = entries_.head.next; link != nullptr && link != &entries_.head; link = link->next) {
            if (T* object = reinterpret_cast<Entry*>(link)->object; test(*object)) {
                return object;
            }
        }
        return nullptr;
    }

    template <class Visit>
    void for_each(Visit visit) const {
        find([&](T& object) {
            visit(object);
            return false;
        });
    }

private:
    struct Entry {
        dlist_node link;
        MemoryContextCallback leave;
        T* object;
    };

    dlist_head entries_{};
};

} // namespace cdc::pg
