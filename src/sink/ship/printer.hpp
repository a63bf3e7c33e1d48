// The rows of a query as text.
#pragma once

#include "sink/target/connection.hpp"
#include "sink/target/layout.hpp"

namespace cdc::sink {

class RowPrinter {
public:
    // It reads by the active snapshot.
    RowPrinter(const Sql& query, pg::QueryOptions options);

    // Has a store's mask printed as a bit string of the target. `places` has the place of each ordinal.
    void print_as_mask(std::size_t column, const Vector<Place>& places);

    void for_each_row(FieldVisitor visit);

private:
    // Neighbouring versions share their times and LSNs, which are slow to print.
    struct Column {
        FmgrInfo output;
        bool by_value;
        std::optional<Datum> last_value = {};
        String last_text = {};
    };

    void describe(TupleDesc shape);
    static const char* print(Column& column, Datum value);
    const char* print_mask(Datum value);

    const Sql& query_;
    pg::QueryOptions options_;
    MemoryContext context_ = CurrentMemoryContext;
    Vector<Column> columns_;
    std::optional<std::size_t> mask_column_;
    Vector<Place> places_;
    Vector<char> bits_;
};

} // namespace cdc::sink
