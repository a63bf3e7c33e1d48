// Random table shapes, and random rows for them with values in every stored form.
#pragma once

#include <random>

#include "pg/server.hpp"

namespace cdc::test {

struct RandomRow {
    Datum* values;
    bool* nulls;
};

class RandomRows {
public:
    // `stored` holds text values as a table had them: compressed, or in its TOAST table.
    RandomRows(uint32 seed, Vector<Datum> stored) : engine_(seed), stored_(std::move(stored)) {}

    int below(int limit) { return static_cast<int>(engine_() % limit); }

    // Some columns are dropped, some have plain storage, and some were added with a default.
    TupleDesc shape();
    RandomRow row(TupleDesc shape);

private:
    void add_defaults(TupleDesc shape);
    Datum value(const FormData_pg_attribute& column);
    Datum varlena();
    char* bytes(std::size_t size);

    std::mt19937 engine_;
    Vector<Datum> stored_;
};

} // namespace cdc::test
