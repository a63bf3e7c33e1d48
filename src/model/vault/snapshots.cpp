#include "model/vault/snapshots.hpp"

#include "model/base/every.hpp"
#include "model/vault/vault_origin.hpp"
#include "pg/error.hpp"
#include "pg/instants.hpp"

namespace cdc::model {

void define_snapshots(const Request& request, const catalog::Object& parent, Definition& definition) {
    const Origin& rows = vault_origin(parent);
    request.define_filter(definition, rows.name, rows.columns);
    const auto every = pg::from_datum<Interval>(pg::from_text(INTERVALOID, request.required("every")));
    definition.settings.every = every;
    definition.settings.time_zone = request.time_zone();
    require_countable(every);
}

SnapshotTable::SnapshotTable(const catalog::Object& model, const Definition& definition)
    : model_(model), definition_(definition) {
    stages.push_back(stage());
    for (const Reference& reference : definition.references) {
        tables_.emplace_back(dependency(model, reference.model));
    }
    layout.comment = text("A {} table that pg_cdc keeps for {}", model.kind, tables_.front().object.name);
    layout.key = {layout.add_housekeeping(definition, key_column_for(definition.references.front().role),
                                          tables_.front().key_type().type)};
    layout.columns.front().is_required = true;
    layout.time = layout.add_housekeeping(definition, "snapshot_date", TIMESTAMPTZOID);
    layout.indexes.push_back({*layout.time});
}

Vector<View> SnapshotTable::views() const {
    const QualifiedName table = pg::name_of(table_of(model_));
    return {{"current",
             sql("SELECT {columns} FROM {table} WHERE {date} = (SELECT max({date}) FROM {table})",
                 {{"columns", column_list(layout.present_names())},
                  {"table", table},
                  {"date", Identifier{layout.name(*layout.time)}}}),
             text("The last snapshot in {}", table.display())}};
}

bool SnapshotTable::learn(ModelState& state) const {
    state.first_load = first_load_;
    state.last_date = dates_.empty() ? std::nullopt : std::optional(dates_.back());
    state.next_run = next_date_;
    return false;
}

// A source that is added to the parent can bring a load that is earlier than the first one so far.
bool SnapshotTable::has_earlier_load() const {
    const std::optional<Sql> changes = tables_.front().changes(model_.id);
    return changes &&
           pg::execute(sql("SELECT FROM ({changes}) c WHERE hdr__since < $1 LIMIT 1", {{"changes", *changes}}),
                       {pg::Timestamp{*first_load_}}, {.see = pg::See::active}) > 0;
}

Vector<Sql> SnapshotTable::keys(const Extent& extent) {
    const std::optional<TimestampTz> last = definition_.state.last_date;
    const VaultTable& parent = tables_.front();
    first_load_ = definition_.state.first_load;
    const bool starts_over = extent.is_everything() || !first_load_ || has_earlier_load();
    if (starts_over && !extent.is_check) {
        const Sql first = sql("SELECT min({start})::timestamptz FROM {periods}",
                              {{"start", parent.period_start()}, {"periods", parent.periods()}});
        first_load_ = pg::query(first, {}, {.see = pg::See::active}).front().optional<int64>(0);
    }
    dates_.clear();
    next_date_.reset();
    if (!first_load_ || (extent.is_check && !last)) {
        return {};
    }
    RegularDates regular =
        regular_dates(model_, definition_.settings, *first_load_,
                      extent.is_check ? *last : std::max(GetCurrentTimestamp(), last.value_or(DT_NOBEGIN)));
    dates_ = std::move(regular.dates);
    next_date_ = regular.next;
    if (starts_over || !last) {
        return {all_keys("timestamptz '-infinity'")};
    }
    Vector<Sql> found = late_keys(time_literal(*last));
    if (dates_.back() > *last) {
        found.push_back(all_keys(time_literal(*last + 1)));
    }
    return found;
}

Sql SnapshotTable::all_keys(const Sql& since) const {
    const VaultTable& parent = tables_.front();
    return sql("SELECT {key}, {since} FROM {table} WHERE {key} <> {ghost}", {{"key", Identifier{parent.key()}},
                                                                             {"since", since},
                                                                             {"table", parent.table()},
                                                                             {"ghost", parent.ghost_literal()}});
}

Sql SnapshotTable::is_wanted() const {
    const VaultTable& parent = tables_.front();
    const Sql is_its = column_of("s", parent.key()) + " = " + column_of("k", layout.name(0));
    if (definition_.settings.filter.empty()) {
        return sql("EXISTS (SELECT FROM {parent} s WHERE {is_its})", {{"parent", parent.table()}, {"is_its", is_its}});
    }
    return sql("EXISTS (SELECT FROM {versions} s WHERE {filter})",
               {{"versions", versions_where(vault_origin(parent.object), {}, is_its)},
                {"filter", Sql::trusted(definition_.settings.filter)}});
}

Sql SnapshotTable::dates() const {
    const auto printed = [](TimestampTz date) { return Sql::trusted(pg::instant_text(date)); };
    return sql("unnest(({dates})[width_bucket(k.hdr__since - interval '1 microsecond', {dates}) + 1:]) d (date)",
               {{"dates", Sql("'{") + join_each(dates_, printed, ",") + "}'::timestamptz[]"}});
}

} // namespace cdc::model
