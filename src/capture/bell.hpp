// Waking the processes that wait for a commit row. A writer whom nobody listens to pays a few loads from shared memory.
#pragma once

#include "catalog/access.hpp"

namespace cdc::capture::bell {

// Has this process's latch set once, when the next transaction ends that wrote a commit row for one of the instances.
// A snapshot taken after this call sees each commit that doesn't ring, but for COMMIT PREPARED. Others may ring too.
void listen(const Vector<ObjectId>& instances);
void listen_to_all();
void stop_listening();

// False once the bell has rung.
bool is_listening();

// The writer's side: note() for each commit row, and ring() once the transaction has ended. ring() never raises.
void note(ObjectId instance);
void ring();

} // namespace cdc::capture::bell
