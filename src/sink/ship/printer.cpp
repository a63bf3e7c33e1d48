#include "sink/ship/printer.hpp"

#include "pg/memory.hpp"

namespace cdc::sink {

RowPrinter::RowPrinter(const Sql& query, pg::QueryOptions options) : query_(query), options_(options) {
    options_.see = pg::See::active;
}

void RowPrinter::print_as_mask(std::size_t column, const Vector<Place>& places) {
    mask_column_ = column;
    places_ = places;
    bits_.resize(*std::ranges::max_element(places) + 1);
}

void RowPrinter::describe(TupleDesc shape) {
    const pg::InContext lasting(context_);
    columns_.reserve(shape->natts);
    for (int i = 0; i < shape->natts; ++i) {
        Oid function = InvalidOid;
        bool is_long = false;
        getTypeOutputInfo(TupleDescAttr(shape, i)->atttypid, &function, &is_long);
        fmgr_info(function, &columns_.emplace_back(Column{{}, TupleDescAttr(shape, i)->attbyval}).output);
    }
}

const char* RowPrinter::print(Column& column, Datum value) {
    if (!column.by_value) {
        return OutputFunctionCall(&column.output, value);
    }
    if (column.last_value != value) {
        column.last_text.assign(OutputFunctionCall(&column.output, value));
        column.last_value = value;
    }
    return column.last_text.c_str();
}

// A store's first column is the lowest bit of the last byte.
const char* RowPrinter::print_mask(Datum value) {
    const std::span<const std::uint8_t> mask = pg::bytes_of(value);
    std::fill(bits_.begin(), bits_.end() - 1, '0');
    for (std::size_t bit = 0; bit < std::min(places_.size(), mask.size() * BITS_PER_BYTE); ++bit) {
        if ((mask[mask.size() - 1 - bit / BITS_PER_BYTE] >> (bit % BITS_PER_BYTE) & 1) != 0) {
            bits_[places_[bit] - 1] = '1';
        }
    }
    return bits_.data();
}

void RowPrinter::for_each_row(FieldVisitor visit) {
    Vector<const char*> fields;
    pg::for_each_slot(query_, {}, options_, [&](TupleTableSlot* slot) {
        if (fields.empty()) {
            describe(slot->tts_tupleDescriptor);
            fields.resize(columns_.size());
        }
        slot_getallattrs(slot);
        for (std::size_t i = 0; i < columns_.size(); ++i) {
            const Datum value = slot->tts_values[i];
            fields[i] = slot->tts_isnull[i] ? nullptr
                        : mask_column_ == i ? print_mask(value)
                                            : print(columns_[i], value);
        }
        visit({fields.data(), fields.size()});
    });
}

} // namespace cdc::sink
