// The facts that stay when their source rows go, under on_delete => 'ignore' or keep_after.
//
// A kept row says in `source_deleted_at` when its source row went. While the source's history has the row, the fact is
// computed from its last state there. After that the stored row is all there is, and only its dimensions' keys change.
#pragma once

#include "model/base/timeline.hpp"
#include "model/fact/members.hpp"
#include "model/kind/request.hpp"

namespace cdc::model {

inline constexpr const char* deleted_at_column = "source_deleted_at";

bool keeps_deleted_rows(const Definition& definition);

// Takes on_delete and keep_after, once the rest is defined. Refuses a replacement that would lose the kept rows which
// can't be computed again, or would give their keys another meaning.
void define_kept_rows(const Declaration& declaration, Definition& definition);

// Whether a fact stays when its source row goes at `deleted_at`.
bool outlasts_delete(const Settings& settings, TimestampTz event_time, TimestampTz deleted_at);

// The members that a dimension's surrogate keys stand for, those of the versions that went since the fact's last pass
// included.
class MembersByKey {
public:
    MembersByKey(ObjectId fact, const StarDimension& dimension);

    // NULLs for the unknown member, and for a key that nothing is known of. The cells last until the next call.
    Cells business_key(Cell key);

private:
    void read_departed();

    ObjectId fact_;
    const StarDimension& dimension_;
    Fields fields_;
    Sql columns_;
    MemoryContext memory_ = CurrentMemoryContext;
    const pg::PreparedQuery* probe_ = nullptr;
    KeyCache<Cells> present_;
    TreeMap<int64, Cells>* departed_ = nullptr;
};

} // namespace cdc::model
