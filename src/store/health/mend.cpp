#include "store/health/mend.hpp"

#include "pg/memory.hpp"
#include "store/ddl/follow.hpp"
#include "store/health/health.hpp"
#include "store/load/compare.hpp"
#include "store/schema/marks.hpp"

namespace cdc::store {
namespace {

// Takes the marks of the next comparison. Returns false if there is none to make in pieces.
bool begin_comparison(ObjectId id, Pace pace) {
    const Vector<Mark> marks = marks_to_compare(id);
    if (marks.empty()) {
        return false;
    }
    Sweep::remove(id, Sweep::comparison);
    if (marks.front().cause != MarkCause::other) {
        take_marks(id, marks.front());
        return true;
    }
    if (pace == Pace::at_once) {
        repair(catalog::get_instance(id), 1, true);
        return false;
    }
    prepare_comparison(id);
    // A mark can go only if the triggers fired again before the comparison's first snapshot.
    const catalog::Instance instance = catalog::get_instance(id);
    if (method_of(instance).is_attached(instance)) {
        take_marks(id, marks.front());
    }
    if (!method_of(instance).is_attached(instance)) {
        return_marks(id);
    }
    return true;
}

bool mend_piece(ObjectId id, Pace pace) {
    if (!obstacle_to_comparing(catalog::get_instance(id), Stamp::at_once).empty() ||
        (!taken_mark(id) && !begin_comparison(id, pace))) {
        return false;
    }
    follow_columns(id);
    const std::optional<Mark> mark = taken_mark(id);
    return mark && compare_piece(catalog::get_instance(id), *mark, pace) && !marks_to_compare(id).empty();
}

} // namespace

// A call leaves the marks that come meanwhile to the next one, or it might never end.
bool mend(ObjectId instance, Pace pace) {
    if (pace == Pace::one_piece) {
        return mend_piece(instance, pace);
    }
    for (std::size_t left = marks_to_compare(instance).size() + 1; left > 0; --left) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        if (!mend_piece(instance, pace)) {
            break;
        }
    }
    return false;
}

} // namespace cdc::store
