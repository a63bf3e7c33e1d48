#include "model/vault/vault_origin.hpp"

#include "catalog/instance.hpp"
#include "model/kind/request.hpp"
#include "model/vault/vault_table.hpp"
#include "pg/error.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/method.hpp"

namespace cdc::model {
namespace {

// A vault table is read as far as it is applied, whatever the extent: its journal tells its readers of all that
// changes.
class VaultOrigin final : public Origin {
public:
    explicit VaultOrigin(const catalog::Object& model) : table_(model) {
        object = model;
        name = pg::name_of(table_of(model));
        keeps_history = !table_.is_satellite() || table_.definition.settings.is_historized;
        const Sql own = Sql::trusted(table_.alias());
        if (table_.is_satellite()) {
            const VaultTable parent = table_.referenced(0);
            joins_ = sql(" JOIN {parent} t ON {key} = {own}", {{"parent", parent.table()},
                                                               {"key", column_of("t", parent.key())},
                                                               {"own", column_of(own, table_.key())}});
            add(parent, "t", parent.key(), table_.key(), false);
            add_keys_of(parent, table_.key());
            for (const String& part : table_.extra_key()) {
                add(table_, own, part, part, true);
                row_key.push_back(part);
                business_key_.push_back(part);
                std::for_each(unique_keys_.begin(), unique_keys_.end(),
                              [&](Strings& unique) { unique.push_back(part); });
            }
            for (const String& attribute : table_.definition.inputs.front().attribute_names()) {
                add(table_, own, attribute, attribute, true);
            }
        } else {
            add(table_, own, table_.key(), table_.key(), false);
            add_keys_of(table_, table_.key());
        }
        key = unique_keys_.front();
    }

    Sql versions(const Extent& /*extent*/) const override {
        return sql(R"(
            SELECT {values}, {start} AS hdr__from, {end} AS hdr__to, {end} AS hdr__end, {first} AS hdr__inserted,
                   {is_first_load} AS hdr__is_first_load, false AS hdr__is_replaced
            FROM {periods} {joins})",
                   {{"values", join(values_)},
                    {"start", table_.period_start()},
                    {"end", table_.period_end()},
                    {"first", table_.first_start()},
                    {"is_first_load", is_first_load()},
                    {"periods", table_.periods()},
                    {"joins", joins_}});
    }

    // A period's end is in no index, so the start of the period that holds at that time is looked up. That can bound a
    // scan only if it doesn't depend on the scanned row, whose own columns a multi-active key is among.
    Sql ends_after(const Sql& time, const KnownValues& known) const override {
        Sql condition = Origin::ends_after(time, known);
        const Strings own = table_.is_satellite() ? table_.extra_key() : Strings();
        if (!keeps_history ||
            !std::all_of(own.begin(), own.end(), [&](const String& name) { return known.contains(name); })) {
            return condition;
        }
        const auto value_of = [&](const String& name) {
            return known.contains(name) ? known.at(name) : column_of("s", name);
        };
        return condition + " AND s.hdr__from >= coalesce(" + table_.last_start(value_of, time) + ", '-infinity')";
    }

    bool has_local_times() const override {
        const Set<ObjectId> tables = catalog::tables_behind(object);
        return !table_.has_load_dates() &&
               std::all_of(tables.begin(), tables.end(), [](ObjectId id) { return store::has_local_times(id); });
    }

    std::optional<Sql> changes(const Extent& extent) const override {
        return extent.changed_after ? table_.changes(extent.model) : std::nullopt;
    }

    TimestampTz history_from() const override { return DT_NOBEGIN; }
    bool has_expired() const override { return false; }

    bool is_unique(const Strings& names) const override {
        return std::any_of(unique_keys_.begin(), unique_keys_.end(),
                           [&](const Strings& unique) { return includes(names, unique); });
    }

    // Hubs are indexed by their business keys, and links by their hubs.
    void index(const Strings& names, const Sql& terms) const override {
        if (terms.empty() && table_.is_satellite() &&
            includes(table_.definition.inputs.front().attribute_names(), names)) {
            ensure_index(table_of(object), names, {}, [] {});
        }
    }

    std::optional<int32> use(const String& /*column_name*/) const override { return std::nullopt; }
    void require_kept(const Vector<int32>& /*ordinals*/) const override {}
    void require_readable(Oid role) const override { require_right_to_build_on(object, role); }

    HeldKeys business_keys() const {
        HeldKeys held{sql("SELECT {values} FROM {table} {alias} {joins}", {{"values", join(values_)},
                                                                           {"table", table_.table()},
                                                                           {"alias", Sql::trusted(table_.alias())},
                                                                           {"joins", joins_}}),
                      {}};
        for (const pg::Column& part : columns_named(business_key_)) {
            held.columns.emplace_back(part.name, part.type);
        }
        return held;
    }

private:
    void add(const VaultTable& table, const Sql& alias, const String& stored, const String& shown, bool is_attribute) {
        const Vector<pg::Column> all = pg::columns_of(table_of(table.object));
        const pg::Column* found = pg::find_column(all, stored);
        if (found == nullptr) {
            fail_for_lost(stored);
        }
        if (pg::find_column(columns, shown) == nullptr) {
            columns.push_back({.name = shown, .type = found->type.base()});
            values_.push_back(column_of(alias, stored) + " AS " + Identifier{shown});
            if (is_attribute) {
                attributes.push_back(shown);
            }
        }
    }

    // Adds the key columns of the hub or link `t`.
    void add_keys_of(const VaultTable& table, const String& key_column) {
        const Strings& names = table.definition.key_names;
        row_key = {key_column};
        business_key_ = names;
        unique_keys_ = table.is_hub() ? Vector<Strings>{names, row_key} : Vector<Strings>{row_key, names};
        std::size_t next = 0;
        Strings driving_parts;
        Strings driving_keys;
        for (std::size_t i = 0; i < table.definition.references.size(); ++i) {
            const VaultTable hub = table.referenced(i);
            const Sql alias = sql("h{n}", {{"n", i}});
            joins_ += sql(" JOIN {hub} {alias} ON {key} = {role}", {{"hub", hub.table()},
                                                                    {"alias", alias},
                                                                    {"key", column_of(alias, hub.key())},
                                                                    {"role", column_of("t", table.role_column(i))}});
            add(table, "t", table.role_column(i), table.role_column(i), false);
            Strings shown;
            for (const String& part : hub.definition.key_names) {
                if (next == names.size()) {
                    fail_for_new_key(table.object, hub.object.name);
                }
                shown.push_back(names[next++]);
                add(hub, alias, part, shown.back(), true);
            }
            if (table_.is_link() &&
                contains(table.definition.settings.driving_key, table.definition.references[i].role)) {
                driving_parts.insert(driving_parts.end(), shown.begin(), shown.end());
                driving_keys.push_back(table.role_column(i));
            }
        }
        if (!driving_keys.empty()) {
            unique_keys_.push_back(driving_parts);
            unique_keys_.push_back(driving_keys);
        }
        for (; next < names.size(); ++next) {
            add(table, "t", names[next], names[next], true);
        }
    }

    // As in a captured table: after an import, the earliest periods, and those of the first load that follow no other.
    // A load date says when a row began, whenever it was staged.
    Sql is_first_load() const {
        const std::optional<catalog::Object> source = catalog::find_object(table_.definition.inputs.front().source());
        if (!source || !table_.definition.inputs.front().own_time().empty()) {
            return "false";
        }
        const std::optional<store::ImportedPast> past = store::imported_past(source->id);
        if (!past) {
            return table_.period_start() + " <= " + time_literal(catalog::instance_state(source->id).start_lsn) +
                   (table_.has_load_dates() ? " AND " + table_.period_start() + " = " + table_.first_start() : Sql());
        }
        return sql("({start} <= {began} OR ({start} = {loaded} AND {start} = {first}))",
                   {{"start", table_.period_start()},
                    {"began", time_literal(past->began)},
                    {"loaded", time_literal(past->first_load)},
                    {"first", table_.first_start()}});
    }

    VaultTable table_;
    Vector<Sql> values_;
    Sql joins_;
    Strings business_key_;
    Vector<Strings> unique_keys_;
};

} // namespace

const Origin& vault_origin(const catalog::Object& model) {
    return *pg::make<VaultOrigin>(model);
}

HeldKeys business_keys_in(const catalog::Object& model) {
    return VaultOrigin(model).business_keys();
}

} // namespace cdc::model
