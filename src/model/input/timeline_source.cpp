#include "model/input/timeline_source.hpp"

#include "pg/memory.hpp"

namespace cdc::model {

void TimelineSource::read(const Extent& extent, const Sql& stored_keys, OnError on_error,
                          FunctionRef<void(Timeline&)> visit) {
    const std::optional<Sql> rows = query(extent, stored_keys, on_error);
    if (!rows) {
        return;
    }
    const KeyType key(stored_key());
    const auto headers = static_cast<int>(key.size());
    const pg::Scratch per_key;
    std::optional<Timeline> timeline;
    const auto finish_key = [&] {
        if (timeline && pass_over_forgotten(*timeline)) {
            const pg::InContext scope(per_key);
            complete(*timeline);
            visit(*timeline);
        }
        timeline.reset();
        per_key.reset();
    };
    const pg::LocalSettings settings;
    if (!extent.is_everything()) {
        pg::prefer_indexes(settings);
        settings.set("enable_hashagg", "off"); // the keys are sorted anyway, and the planner can't know their number
    }
    pg::for_each_row(*rows, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
        if (timeline && !key.starts(row, timeline->key)) {
            finish_key();
        }
        const pg::InContext scope(per_key);
        if (!timeline) {
            timeline.emplace(Timeline{.key = copy_cells(key.fields(), row),
                                      .since = row.get<int64>(headers + since_header),
                                      .news_from = row.get<int64>(headers + news_header),
                                      .may_be_stored = !extent.is_everything(),
                                      .is_recent = extent.changed_after.has_value()});
            if (timeline->is_recent) {
                begin(*timeline, row, headers + header_count);
            }
        }
        if (row.is_null(headers + from_header)) {
            timeline->may_be_stored = true;
        } else {
            add(*timeline, row.get<int64>(headers + from_header), row, headers + header_count);
        }
    });
    finish_key();
}

} // namespace cdc::model
