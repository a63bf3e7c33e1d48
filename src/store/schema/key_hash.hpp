// hdr__key_hash, which is worked out whenever it is read.
#pragma once

#include "capture/change_table.hpp"

namespace cdc::store {

// Prints the values of one type alike in every session.
class KeyPrinter {
public:
    explicit KeyPrinter(Oid type);
    const char* print(Datum value);

private:
    FmgrInfo output_{};
    bool names_objects_; // as regclass does, by the search_path
};

// The hash of a key whose values are printed and joined.
Datum hash_key_text(StringView key);

class KeyHasher {
public:
    explicit KeyHasher(const catalog::Instance& instance);
    Datum hash(const capture::Image& image);

private:
    Vector<int> indexes_;
    Vector<KeyPrinter> printers_;
    String text_;
};

} // namespace cdc::store
