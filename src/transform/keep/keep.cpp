#include "transform/keep/keep.hpp"

#include "catalog/relations.hpp"
#include "model/engine/journal.hpp"
#include "transform/keep/applier.hpp"

namespace cdc::transform {

void make_side_tables(const catalog::Object& transform) {
    const pg::LatestSnapshot snapshot;
    const catalog::Object latest = catalog::get_object(transform.id);
    const Definition definition = Definition::of(latest);
    const ResolvedQuery query = resolve(definition, latest.id);
    const pg::LocalSettings settings;
    query.pin_settings(settings);
    remake_side_tables(latest, definition, query);
    forget_other_key(catalog::find_relation(latest.id, catalog::role::table), ResultShape(query));
    mark_outdated(latest.id);
}

bool has_work(const catalog::Object& transform) {
    return model::has_unread(transform.id) ||
           Definition::of(transform).state.next_run.value_or(DT_NOEND) <= GetCurrentTimestamp();
}

model::Outcome apply(const catalog::Object& transform, std::optional<Lsn> from, Lsn through) {
    const pg::LatestSnapshot snapshot;
    return Applier(transform).apply(from, through);
}

} // namespace cdc::transform
