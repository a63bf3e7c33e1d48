// Finding the changes of a large transaction that the reader renumbers or leaves out, without sorting all the others.
#pragma once

#include "store/events/transaction_index.hpp"

namespace cdc::store::events {

// How Moves names a change.
inline int32 stored_number(int32 sequence, char operation) {
    return capture::operation::is_delete(operation) ? -sequence : sequence;
}

Moves find_moves(const catalog::Instance& instance, const capture::ChangeLayout& layout, const Part& part);

} // namespace cdc::store::events
