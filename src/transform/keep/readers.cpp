#include "transform/keep/readers.hpp"

#include "catalog/lifecycle.hpp"
#include "model/engine/basis.hpp"
#include "store/derived/derived_writer.hpp"
#include "transform/keep/keep.hpp"
#include "transform/keep/side_tables.hpp"

namespace cdc::transform {
namespace {

Vector<pg::Column> with_presence(Vector<pg::Column> columns) {
    columns.push_back({"hdr__is_present", {BOOLOID}});
    return columns;
}

} // namespace

void outdate(const catalog::Object& transform) {
    mark_outdated(transform.id);
    catalog::Object latest = catalog::get_object(transform.id);
    latest.due = true;
    catalog::update_object(latest);
}

void outdate_readers(ObjectId store) {
    for (const ObjectId id : catalog::dependents_of(store)) {
        if (const std::optional<catalog::Object> found = catalog::find_object(id); !found || !found->is_model()) {
            continue;
        }
        catalog::lock_object(id);
        std::optional<catalog::Object> reader = catalog::find_object(id);
        if (reader && reader->is_transform()) {
            outdate(*reader);
        } else if (reader) {
            model::outdate_basis(*reader);
            reader->due = true;
            catalog::update_object(*reader);
        }
    }
}

Announcements::Announcements(const ResultShape& shape) : shape_(shape), rows_(with_presence(shape.columns)) {}

void Announcements::add(const KeyRow& before, const KeyRow& after) {
    if (shape_.same(before, after)) {
        return;
    }
    for (const KeyRow& row : {before, after}) {
        Vector<Datum> values(shape_.width() + 1);
        Vector<bool> nulls(values.size(), !row);
        for (int i = 0; row && i < shape_.width(); ++i) {
            values[i] = (*row)[i].value;
            nulls[i] = (*row)[i].isnull;
        }
        rows_.add(values.data(), nulls.data());
    }
}

void Announcements::send(ObjectId store) const {
    if (rows_.size() == 0) {
        return;
    }
    store::DerivedWriter writer(store);
    const StoreColumns columns(writer.instance(), shape_);
    const pg::Scratch per_key;
    const auto image_of = [&](TupleTableSlot* slot) {
        const pg::Row row(slot);
        const pg::InContext scope(per_key);
        return columns.image_of(row.is_null(shape_.width()) ? KeyRow() : shape_.copy_of(row));
    };
    rows_.rewind();
    while (TupleTableSlot* first = rows_.next()) {
        per_key.reset();
        const capture::Image before = image_of(first);
        const capture::Image after = image_of(rows_.next());
        const pg::InContext scope(per_key);
        writer.announce(before, after);
    }
    writer.finish_announcing();
}

} // namespace cdc::transform
