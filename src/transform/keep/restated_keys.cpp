#include "transform/keep/restated_keys.hpp"

#include "catalog/sink_marks.hpp"
#include "pg/role.hpp"

namespace cdc::transform {
namespace {

// Beyond this, a mark and several lookups for each key cost more than most stores' whole copy.
constexpr int64 most_marked_keys = 100000;

} // namespace

bool is_shipped_by_key(const catalog::Instance& store) {
    return std::ranges::all_of(store.key(), [](const pg::Column& part) {
        const Oid type = part.type.base().type;
        return (type < FirstGenbkiObjectId || type_is_enum(type)) &&
               (part.type.collation == InvalidOid || get_collation_isdeterministic(part.type.collation));
    });
}

RestatedKeys::RestatedKeys(const catalog::Instance& store, const ResultShape& shape, bool is_by_key)
    : store_(store), columns_(store, shape), sinks_(catalog::sinks_of(store.id)),
      is_by_key_(is_by_key && is_shipped_by_key(store)) {}

void RestatedKeys::add(Cells key) {
    is_by_key_ = is_by_key_ && !key.empty() && ++keys_ <= most_marked_keys;
    if (!is_by_key_ || sinks_.empty()) {
        return;
    }
    const pg::LocalSettings settings;
    settings.pin_formats();
    settings.set("lc_monetary", "C");
    catalog::SinkMark mark{.action = catalog::SinkMark::Action::changed};
    const capture::Image image = columns_.image_of_key(key);
    for (const int i : store_.key_indexes()) {
        const Oid type = store_.columns[i].type.type;
        mark.key.push_back(image.nulls[i] ? std::nullopt : std::optional(pg::to_text(type, image.values[i])));
    }
    for (const ObjectId sink : sinks_) {
        catalog::mark_for_sink(sink, store_.id, mark);
    }
}

void RestatedKeys::finish() const {
    if (!is_by_key_) {
        catalog::ship_again(store_.id, catalog::SinkMark::Action::replace);
    }
}

} // namespace cdc::transform
