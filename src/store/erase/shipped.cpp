#include "store/erase/shipped.hpp"

#include "capture/clock.hpp"
#include "catalog/sink_marks.hpp"
#include "pg/role.hpp"

namespace cdc::store {
namespace {

using catalog::SinkMark;
using Spelling = Vector<std::optional<String>>;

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
            catalog::mark_for_sinks(store, {action, spelling, ordinals, columns, until});
        }
    }

    Vector<int32> ordinals;
    Vector<Spelling> spellings;
    TimestampTz after_last = capture::clock::draw(); // of its versions' starts, which a remote clock may have given
};

} // namespace

void forget_in_targets(const catalog::Instance& instance, const NamedKey& key) {
    if (!catalog::sinks_of(instance.id).empty()) {
        const ShippedKey shipped(instance, key);
        shipped.mark(instance.id, SinkMark::Action::forget, {}, shipped.after_last);
    }
}

void blank_in_targets(const catalog::Instance& instance, const NamedKey& key, const Set<int>& indexes,
                      TimestampTz kept_from) {
    if (catalog::sinks_of(instance.id).empty()) {
        return;
    }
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
    catalog::mark_for_sinks(instance.id, mark);
}

} // namespace cdc::store
