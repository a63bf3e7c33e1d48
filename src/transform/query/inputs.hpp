// The kinds of input. Each has the columns of its reading first, in that order.
#pragma once

#include "transform/query/definition.hpp"

namespace cdc::transform {

// A captured table or another transform. An error if a column has been dropped.
const Input* store_input(const catalog::Object& instance, const InputReading& reading);

// A hub, link or satellite, with the columns of its _current view. `reader` is the transform.
const Input* vault_input(const catalog::Object& model, const InputReading& reading, ObjectId reader);

// Makes it keep a journal for a transform, and index its rows by time.
void follow_vault_table(const catalog::Object& model, ObjectId reader);

[[noreturn]] void fail_for_lost_column(const String& column, const String& input);

// The name of a key column that the query doesn't read.
inline String unread_key_name(std::size_t part) {
    return text("hdr__key_{}", part + 1);
}

} // namespace cdc::transform
