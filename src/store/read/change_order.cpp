#include "store/read/change_order.hpp"

#include "core/chain.hpp"

namespace cdc::store {
namespace {

using capture::Image;

// A delete and an insert of the same row fit in either order, so an insert that fired late is flagged too.
bool fired_in_order(const catalog::Instance& instance, const Vector<Change>& changes) {
    const auto out_of_order = [&](const Change& earlier, const Change& later) {
        return later.replaces_original || !same_row(instance, earlier.after, later.before);
    };
    return std::adjacent_find(changes.begin(), changes.end(), out_of_order) == changes.end();
}

// Gives equal images equal numbers.
Vector<Step> steps_of(const catalog::Instance& instance, const Vector<Change>& changes) {
    struct Use {
        uint64 hash;
        const Image* image;
        int* number;
    };
    Vector<Step> steps(changes.size());
    Vector<Use> uses;
    for (std::size_t i = 0; i < changes.size(); ++i) {
        steps[i].before_is_original = changes[i].before && changes[i].replaces_original;
        for (const Use use :
             {Use{0, &changes[i].before, &steps[i].before}, Use{0, &changes[i].after, &steps[i].after}}) {
            if (*use.image) {
                uses.push_back({image_hash(instance, *use.image), use.image, use.number});
            }
        }
    }
    std::sort(uses.begin(), uses.end(), [](const Use& a, const Use& b) { return a.hash < b.hash; });
    int last_number = no_image;
    for (auto use = uses.begin(), same_hash = use; use != uses.end(); ++use) {
        same_hash = same_hash->hash == use->hash ? same_hash : use;
        const auto equal =
            std::find_if(same_hash, use, [&](const Use& u) { return same_row(instance, *u.image, *use->image); });
        *use->number = equal == use ? ++last_number : *equal->number;
    }
    return steps;
}

} // namespace

bool same_row(const catalog::Instance& instance, const Image& a, const Image& b) {
    if (!a || !b) {
        return !a && !b;
    }
    return std::all_of(instance.columns.begin(), instance.columns.end(), [&](const catalog::StoredColumn& column) {
        return column.dropped || capture::same_value(column, a, b);
    });
}

void put_in_order(const catalog::Instance& instance, Vector<Change>& changes) {
    if (fired_in_order(instance, changes)) {
        return;
    }
    const Vector<Step> steps = steps_of(instance, changes);
    const Vector<Change> fired = changes;
    changes.clear();
    for (const int position : chain({steps.data(), steps.size()})) {
        changes.push_back(fired[position]);
        changes.back().sequence = fired[changes.size() - 1].sequence;
    }
}

bool may_begin_anywhere(const catalog::Instance& instance, std::span<const Change> changes) {
    const auto shows_start = [](const Change& change) { return change.before && change.replaces_original; };
    return std::ranges::any_of(changes, &Change::may_be_late) && std::ranges::none_of(changes, shows_start) &&
           same_row(instance, changes.front().before, changes.back().after);
}

} // namespace cdc::store
