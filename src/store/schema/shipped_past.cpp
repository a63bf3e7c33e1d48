#include "store/schema/shipped_past.hpp"

#include "capture/clock.hpp"
#include "catalog/cursor.hpp"
#include "catalog/object.hpp"
#include "catalog/sink_marks.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/marks.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::store {
namespace {

using catalog::SinkMark;

Sql as_text(const Sql& value) {
    return sql("CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END", {{"value", value}});
}

Sql versions_as_text(const catalog::Instance& instance, const Sql& keys, bool is_closed) {
    const Oid table = is_closed ? instance.prior_table : instance.current_table;
    const Headers headers = is_closed ? prior_headers() : current_headers();
    Vector<Sql> fields;
    for (const StringView name : departed_headers) {
        const auto header = std::ranges::find(headers, name, [](Header each) { return StringView(column_name(each)); });
        fields.push_back(header == headers.end() ? Sql("NULL::text")
                                                 : as_text(stored_header(instance, table, *header)));
    }
    for (const catalog::StoredColumn& column : instance.columns) {
        fields.push_back(as_text(Identifier{column.name}));
    }
    return sql("SELECT v.* FROM ({keys}) hdr__k, LATERAL (SELECT {fields} FROM (SELECT * FROM {table}) hdr__v WHERE "
               "{same_key} OFFSET 0) v",
               {{"keys", keys},
                {"fields", join(fields)},
                {"table", is_closed ? closed_versions(instance) : Sql(pg::name_of(table))},
                {"same_key", pg::same_key(instance.key(), "hdr__v", "hdr__k")}});
}

Sql changed_among(const catalog::Instance& instance, const Sql& keys, Lsn after, Lsn through) {
    return sql(R"(
        {keys} INTERSECT
        SELECT {names} FROM cdc.changed_keys({instance}, {after}, {through}) c ({key}, hdr__since timestamptz))",
               {{"keys", keys},
                {"names", column_list(instance.key_names())},
                {"instance", instance.id},
                {"after", after},
                {"through", through},
                {"key", join_each(instance.key(), [](const pg::Column& part) {
                     return pg::Column{.name = part.name, .type = part.type.base()}.declaration();
                 })}});
}

void mark_departed(ObjectId sink, const catalog::Instance& instance, const Sql& versions, Lsn removed_at) {
    const pg::Scratch per_row;
    pg::for_each_row(versions, {}, {.see = pg::See::latest, .as_table_owner = true}, [&](const pg::Row& row) {
        per_row.reset();
        const pg::InContext scope(per_row);
        SinkMark mark{.action = SinkMark::Action::departed, .until = removed_at};
        for (int i = 0; i < std::ssize(departed_headers) + std::ssize(instance.columns); ++i) {
            mark.key.push_back(row.optional<String>(i));
        }
        catalog::mark_for_sink(sink, instance.id, mark);
    });
}

} // namespace

Sql departed_value(int32 ordinal) {
    return sql("key[{place}]", {{"place", departed_headers.size() + ordinal}});
}

void set_aside_for_sinks(const catalog::Instance& instance, const Sql& keys, Lsn removed_at) {
    for (const ObjectId sink : catalog::sinks_of(instance.id)) {
        const Lsn shipped = catalog::read_cursor(sink).value_or(catalog::Cursor{}).lsn;
        const bool lacks_all = shipped == no_lsn || catalog::awaits_copy(sink, instance.id, pg::LatestSnapshot());
        if (lacks_all || shipped < removed_at) {
            const Sql lacking = lacks_all ? keys : changed_among(instance, keys, shipped, removed_at);
            mark_departed(sink, instance, versions_as_text(instance, lacking, false), removed_at);
            if (instance.keeps_history()) {
                mark_departed(sink, instance, versions_as_text(instance, lacking, true), removed_at);
            }
        }
    }
}

void require_departed_shipped(const catalog::Instance& instance) {
    for (const ObjectId sink : catalog::sinks_of(instance.id)) {
        if (catalog::has_mark(sink, instance.id, SinkMark::Action::departed, pg::LatestSnapshot())) {
            pg::fail(ERRCODE_OBJECT_IN_USE,
                     text("{} has yet to ship the rows of a partition that {} has forgotten",
                          catalog::get_object(sink).display(), catalog::get_object(instance.id).display()),
                     {.detail = "Those rows could not follow a change of the key or of a column's values.",
                      .hint = "Ship the sink with cdc_apply first, or take the table out of its sources."});
        }
    }
}

void note_former_keys(ObjectId instance) {
    if (catalog::sinks_of(instance).empty()) {
        return;
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(instance);
    if (cursor && (cursor->history_from > history_began(instance) || forgotten_through(instance) != no_lsn)) {
        catalog::ship_again(instance, SinkMark::Action::former_keys);
    }
}

// The target gets the new label before it follows the other marks.
void relabel_in_targets(ObjectId instance, int32 ordinal, const String& from, const String& to) {
    const auto relabel = [&](const Sql& value, const Sql& actions) {
        catalog::execute(sql("UPDATE cdc.sink_marks SET {value} = $3 WHERE source_id = $1 AND action IN ({actions}) "
                             "AND {value} = $2",
                             {{"value", value}, {"actions", actions}}),
                         {instance, from, to});
    };
    relabel(sql("key[array_position(key_ordinals, {ordinal})]", {{"ordinal", ordinal}}), "'k', 'v'");
    relabel(departed_value(ordinal), "'d'");
    catalog::mark_for_sinks(instance, {.action = SinkMark::Action::relabel,
                                       .key = {from, to},
                                       .ordinals = {ordinal},
                                       .until = capture::clock::draw()});
}

} // namespace cdc::store
