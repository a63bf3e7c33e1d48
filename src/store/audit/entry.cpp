#include "store/audit/entry.hpp"

#include "store/schema/stand_ins.hpp"

namespace cdc::store::audit {

capture::Image image_in(const catalog::Instance& instance, const pg::Row& row, int first) {
    const capture::Image image = capture::Image::allocate(instance.columns.size());
    for (int i = 0; i < std::ssize(instance.columns); ++i) {
        image.values[i] = row.datum(first + i);
        image.nulls[i] = row.is_null(first + i);
    }
    return image;
}

bool is_gone(const catalog::Instance& instance, const catalog::StoredColumn& column) {
    return column.misfit_of == 0 ? column.dropped && !is_null_flag(column)
                                 : instance.columns[column.misfit_of - 1].dropped;
}

void UpdateJoiner::add(Entry entry, bool continues_held) {
    if (held_ && continues_held) {
        entry.operation = capture::operation::update;
        entry.before = held_->before;
        held_.reset();
    }
    finish();
    if (entry.operation != capture::operation::remove) {
        visit_(entry);
        return;
    }
    memory_.reset();
    const pg::InContext scope(memory_);
    entry.before.image = entry.before.image.copy(instance_);
    for (NullableDatum* header : {&entry.mask, &entry.login, &entry.actor}) {
        header->value = header->isnull ? 0 : datumCopy(header->value, false, -1);
    }
    held_ = entry;
}

void UpdateJoiner::finish() {
    if (held_) {
        visit_(*held_);
        held_.reset();
    }
}

} // namespace cdc::store::audit
