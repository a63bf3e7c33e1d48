// cdc_forget with columns. The models go first, while the store still says which of their keys had the values.
#include "catalog/dependencies.hpp"
#include "control/admin/erasing.hpp"
#include "control/admin/forget.hpp"
#include "control/schedule/on_demand.hpp"
#include "model/base/column_uses.hpp"
#include "model/base/model.hpp"
#include "model/engine/alterations.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"
#include "store/erase/key_values.hpp"
#include "store/schema/key.hpp"

namespace cdc::control {
namespace {

// A model that still reads a dropped column is among them, and makes the call fail: it can't be recomputed.
bool holds_values(const catalog::Object& model, const String& source, const model::ErasedValues& values) {
    if (model.is_transform()) {
        return transform::reads_erased(model, {.source = source, .ordinals = values.ordinals});
    }
    const model::Definition definition = model::Definition::of(model);
    const auto reads_ordinal = [&](const model::Reading& table) {
        return table.source == source &&
               std::ranges::any_of(table.ordinals, [&](int32 ordinal) { return contains(values.ordinals, ordinal); });
    };
    return std::ranges::any_of(
               definition.inputs,
               [&](const model::Input& input) { return std::ranges::any_of(input.tables, reads_ordinal); }) ||
           model::reads_columns(definition, source, values.columns) ||
           !model::former_values(definition.state, source, values.ordinals).empty();
}

// A dimension on the vault follows it by itself, unless its lookups of captured tables have expired. Those rows are
// found by the satellite's key, which must then be the table's.
int64 erase_from_readers_of(const catalog::Object& satellite, const Models& models, const catalog::Instance& instance,
                            const store::NamedKey& key, const model::ErasedValues& values) {
    const model::Definition definition = model::Definition::of(satellite);
    const model::Input& input = definition.inputs.front();
    const model::ErasedValues attributes{.columns = model::values_reading(input, 0, values.columns),
                                         .ordinals = {},
                                         .kept_from = values.kept_from,
                                         .kept_lsn = values.kept_lsn};
    const auto erase = [&](catalog::Object reader) -> int64 {
        const model::Plan plan(reader);
        const model::Layout& layout = *plan.layouts().front();
        if (!model::has_expired_rows(plan, layout, layout.name(layout.time.value()))) {
            return 0;
        }
        if (input.key != instance.key_names()) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("its oldest rows may have the values from {}, and cannot be traced", satellite.display()),
                     {.detail = "They are older than the retained history of a table that it looks up.",
                      .hint = "Remove the model with cdc_drop(drop_data => true), and declare it again."});
        }
        return model::forget_values(reader, satellite.id, key.texts, attributes);
    };
    int64 erased = 0;
    for (const catalog::Object& each : models) {
        if (model::has_inputs(each) && model::kind_of(each).is_dimension &&
            model::reads_columns(model::Definition::of(each), satellite.name, attributes.columns)) {
            erased += erase_in(each, forgetting, erase);
        }
    }
    return erased;
}

// A satellite finds its rows through its hub, so it goes first.
int64 erase_values_from_models(const Models& models, const catalog::Object& table, const catalog::Instance& instance,
                               const store::NamedKey& key, const model::ErasedValues& values) {
    int64 erased = 0;
    for (auto each = models.rbegin(); each != models.rend(); ++each) {
        if (each->is_transform() || !holds_values(*each, table.name, values)) {
            continue;
        }
        erased += erase_in(*each, forgetting, [&](const catalog::Object& model) {
            return model::forget_values(model, table.id, key.texts, values);
        });
        if (each->kind == model::satellite_kind.name) {
            erased += erase_from_readers_of(*each, models, instance, key, values);
        }
    }
    return erased;
}

// Only these facts can have referred to a member by an erased value; the others merely follow their dimensions.
Models facts_with_lost_values(const Models& models, const catalog::Object& table, const model::ErasedValues& values) {
    const auto reads_model = [&](const model::Reading& reading) {
        const std::optional<catalog::Object> source = catalog::find_object(reading.source);
        return source && (source->is_model() || catalog::transform_of(source->id) != 0);
    };
    Models facts;
    for (const catalog::Object& each : models) {
        if (each.kind == model::fact_kind.name &&
            (holds_values(each, table.name, values) ||
             std::ranges::any_of(model::Definition::of(each).inputs.front().tables, reads_model))) {
            facts.push_back(each);
        }
    }
    return facts;
}

Sql is_erased_version(const store::NamedKey& key, const store::ValueErasure& erasure) {
    const pg::LocalSettings settings;
    settings.pin_formats();
    return key.condition + " AND hdr__from_timestamp < " + model::time_literal(erasure.kept_from());
}

void warn_of_copies(const catalog::Instance& instance, const store::NamedKey& key, const store::ValueErasure& erasure) {
    if (const Strings kept = erasure.unchanged_columns(); !kept.empty()) {
        pg::report(WARNING, ERRCODE_WARNING,
                   text("row {} still has the values of ({}) that it had before its last change",
                        store::describe_key(instance, key.image), join(kept)),
                   {.detail = "Its open version stays as the source has it.",
                    .hint = "To erase those values too, update or delete the row, commit, and call cdc_forget again."});
    }
    for (const catalog::Object& consumer : consumers_behind(instance.id, erasure.last_change())) {
        pg::report(WARNING, ERRCODE_WARNING,
                   text("{} has yet to read changes that now have NULL for the erased values", consumer.display()));
    }
}

} // namespace

int64 forget_values(const catalog::Object& table, const Strings& key_values, const Strings& columns) {
    apply_now(table);
    const Models behind = lock_with_models(table.id);
    const catalog::Instance instance = catalog::get_instance(table.id);
    const store::NamedKey key(instance, key_values);
    const Set<int> indexes = store::columns_to_forget(instance, columns);
    const store::ValueErasure erasure(instance, key, indexes);
    model::ErasedValues values{
        .columns = {}, .ordinals = {}, .kept_from = erasure.kept_from(), .kept_lsn = erasure.kept_lsn()};
    for (const int i : indexes) {
        values.ordinals.push_back(i + 1);
        if (!instance.columns[i].dropped) {
            values.columns.push_back(instance.columns[i].name);
        }
    }
    const Models models = apply_models(
        with_readers(behind, [&](const catalog::Object& model) { return holds_values(model, table.name, values); }));
    transform::Erasure described = describe_erasure(instance, key);
    described.ordinals = values.ordinals;
    described.kept_from = values.kept_from;
    erasure.note();
    int64 erased = erase_values_from_models(models, table, instance, key, values);
    erased += erase_from_former_hubs(instance, forgetting, is_erased_version(key, erasure), values.ordinals);
    erased += erasure.blank();
    erased += follow_erasure(models, table.id, described);
    erased += erase_inferred_members(facts_with_lost_values(models, table, values));
    erase_errors(table.id, key.texts);
    warn_of_copies(instance, key, erasure);
    return erased;
}

} // namespace cdc::control
