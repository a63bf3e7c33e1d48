#include "model/base/key_cache.hpp"

namespace cdc::model {

String image_of(const Fields& fields, Cells key) {
    String image;
    const auto add = [&](const void* bytes, std::size_t size) {
        image += StringView(static_cast<const char*>(bytes), size);
    };
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const Datum value = key[i].value;
        image += key[i].isnull ? 'n' : 'v';
        if (key[i].isnull) {
            continue;
        }
        if (fields[i].by_value) {
            add(&value, sizeof(value));
        } else if (fields[i].length == -1) {
            const auto bytes = pg::bytes_of(value);
            const auto size = static_cast<uint32>(bytes.size());
            add(&size, sizeof(size));
            add(bytes.data(), size);
        } else {
            add(DatumGetPointer(value), datumGetSize(value, false, fields[i].length));
        }
    }
    return image;
}

} // namespace cdc::model
