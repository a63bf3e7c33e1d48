#include "store/erase/shipped.hpp"

#include "capture/clock.hpp"
#include "catalog/sink_marks.hpp"
#include "catalog/object.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "store/schema/shipped_past.hpp"

namespace cdc::store {
namespace {

using catalog::SinkMark;
using Spelling = Vector<std::optional<String>>;

// Only the input of a scalar base type is sure to take the text still, and to run no user's code.
Sql is_departed_value(const catalog::StoredColumn& column, const std::optional<String>& text) {
    const Sql value = departed_value(column.ordinal);
    const pg::ColumnType type = column.type.base();
    if (!text) {
        return value + " IS NULL";
    }
    if (get_typtype(type.type) != TYPTYPE_BASE || type_is_array(type.type)) {
        return value + " = " + Literal{*text};
    }
    const auto typed = [&](const Sql& each) { return "(" + each + "::" + type.declaration() + ")"; };
    return pg::same_value({.name = column.name, .type = type}, typed(value), typed(Literal{*text}));
}

// The versions that wait for a sink lose here what they would have lost in its target.
void erase_departed(ObjectId store, const SinkMark& erasure) {
    const catalog::Instance instance = catalog::get_instance(store);
    Sql has_key = "true";
    for (std::size_t i = 0; i < erasure.key.size(); ++i) {
        has_key += " AND " + is_departed_value(instance.columns[erasure.key_ordinals[i] - 1], erasure.key[i]);
    }
    const Sql condition =
        sql("source_id = $1 AND action = 'd' AND CASE WHEN source_id = $1 AND action = 'd' THEN {has_key} END",
            {{"has_key", has_key}});
    if (erasure.action == SinkMark::Action::forget) {
        catalog::execute("DELETE FROM cdc.sink_marks WHERE " + condition, {store});
    } else if (!erasure.ordinals.empty()) {
        const auto blanking = [](int32 ordinal) { return departed_value(ordinal) + " = NULL"; };
        catalog::execute("UPDATE cdc.sink_marks SET " + join_each(erasure.ordinals, blanking) + " WHERE " + condition,
                         {store});
    }
}

void warn_of_former_keys(const catalog::Instance& instance) {
    for (const ObjectId sink : catalog::sinks_of(instance.id)) {
        if (catalog::has_mark(sink, instance.id, SinkMark::Action::former_keys, pg::LatestSnapshot())) {
            pg::report(WARNING, ERRCODE_WARNING,
                       text("the target of {} may keep versions of this row of {} under an earlier form of its key",
                            catalog::get_object(sink).display(), catalog::get_object(instance.id).display()),
                       {.detail = "The key has changed since those versions expired here, so they cannot be traced.",
                        .hint = "Update or delete those versions in the target."});
        }
    }
}

// A target compares the text of a key whose type it lacks, so it gets a mark for each spelling.
struct ShippedKey {
    ShippedKey(const catalog::Instance& instance, const NamedKey& key) {
        for (const int i : instance.key_indexes()) {
            ordinals.push_back(i + 1);
        }
        spellings.emplace_back(key.texts.begin(), key.texts.end());
        const pg::RunAs owner(instance.owner());
        owner.settings().pin_formats();
        const auto text_of = [](const String& name) {
            return sql(R"(concat({name}) COLLATE "C")", {{"name", Identifier{name}}});
        };
        for (const Oid table : {instance.current_table, instance.prior_table}) {
            if (table != InvalidOid) {
                add(sql("SELECT ARRAY[{texts}], max(hdr__from_timestamp) FROM {table} WHERE {key} GROUP BY 1",
                        {{"texts", join_each(instance.key_names(), text_of)},
                         {"table", pg::name_of(table)},
                         {"key", key.condition}}));
            }
        }
    }

    void add(const Sql& query) {
        for (const pg::Row& row : pg::query(query, {}, {.see = pg::See::latest})) {
            const auto texts = row.get<Strings>(0);
            if (Spelling spelling(texts.begin(), texts.end()); !contains(spellings, spelling)) {
                spellings.push_back(std::move(spelling));
            }
            after_last = std::max(after_last, row.get<int64>(1) + 1);
        }
    }

    void mark(ObjectId store, SinkMark::Action action, const Vector<int32>& columns, TimestampTz until) const {
        for (const Spelling& spelling : spellings) {
            const SinkMark erasure{action, spelling, ordinals, columns, until};
            erase_departed(store, erasure);
            catalog::mark_for_sinks(store, erasure);
        }
    }

    Vector<int32> ordinals;
    Vector<Spelling> spellings;
    TimestampTz after_last = capture::clock::draw(); // of its versions' starts, which a remote clock may have given
};

} // namespace

void forget_in_targets(const catalog::Instance& instance, const NamedKey& key) {
    if (!catalog::sinks_of(instance.id).empty()) {
        warn_of_former_keys(instance);
        const ShippedKey shipped(instance, key);
        shipped.mark(instance.id, SinkMark::Action::forget, {}, shipped.after_last);
    }
}

void blank_in_targets(const catalog::Instance& instance, const NamedKey& key, const Set<int>& indexes,
                      TimestampTz kept_from) {
    if (catalog::sinks_of(instance.id).empty()) {
        return;
    }
    warn_of_former_keys(instance);
    const ShippedKey shipped(instance, key);
    Map<TimestampTz, Vector<int32>> ordinals;
    for (const int i : indexes) {
        ordinals[instance.columns[i].dropped ? DT_NOEND : std::min(kept_from, shipped.after_last)].push_back(i + 1);
    }
    for (const auto& [until, columns] : ordinals) {
        shipped.mark(instance.id, SinkMark::Action::blank, columns, until);
    }
}

void purge_in_targets(const catalog::Instance& instance, const Set<int>& indexes) {
    SinkMark mark{.action = SinkMark::Action::blank};
    for (const int i : indexes) {
        mark.ordinals.push_back(i + 1);
    }
    if (!catalog::sinks_of(instance.id).empty()) {
        erase_departed(instance.id, mark);
        catalog::mark_for_sinks(instance.id, mark);
    }
}

} // namespace cdc::store
