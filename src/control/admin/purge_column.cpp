// cdc_purge_column. It applies nothing, so it serves for a paused table and for models that the drop has put in error.
#include "pg/error.hpp"
#include "model/input/input_timelines.hpp"
#include "model/engine/plan.hpp"
#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/lifecycle.hpp"
#include "catalog/version.hpp"
#include "control/admin/erasing.hpp"
#include "control/admin/forget.hpp"
#include "model/declare/lost_columns.hpp"
#include "model/engine/journal.hpp"
#include "model/engine/problems.hpp"
#include "model/erase/purge.hpp"
#include "model/kind/kinds.hpp"
#include "store/erase/named.hpp"
#include "store/erase/purge.hpp"

namespace cdc::control {
namespace {

constexpr const char* purging = "purge the column";

// A model may have the values without reading the table any more. One that has lost a column follows once it is
// replaced.
int64 purge_models(const catalog::Instance& instance, const Set<int>& indexes) {
    int64 purged = 0;
    for (const catalog::Object& each : catalog::all_models()) {
        const Strings names = each.is_transform() ? Strings() : model::names_to_purge(each, instance, indexes);
        if (names.empty()) {
            continue;
        }
        const Models readers = lock_with_models(each.id);
        purged += erase_in(catalog::lock_with_dependencies(each), purging,
                           [&](const catalog::Object& model) { return model::purge_values(model, instance, indexes); });
        for (const catalog::Object& reader : each.kind == model::satellite_kind.name ? readers : Models()) {
            if (model::has_inputs(reader) && model::kind_of(reader).is_dimension) {
                purged += erase_in(reader, purging, [&](const catalog::Object& model) {
                    return model::purge_copies(model, each, names);
                });
            }
        }
        for (const catalog::Object& reader : readers) {
            if (!reader.is_transform() && model::has_unread(reader.id) && catalog::read_cursor(reader.id) &&
                !model::has_lost_column(model::Definition::of(reader))) {
                catch_up(reader, purging);
            }
        }
        for (const catalog::Object& reader : readers) {
            model::trim_journal(reader.id);
        }
        model::trim_journal(each.id);
    }
    return purged;
}

// A model's rows that are older than the retained history can't be computed again from a transform that it looks up.
int64 require_no_old_lookups(const catalog::Object& model, const Models& concerned) {
    for (const catalog::Object& each : concerned) {
        if (each.is_transform() && has_old_lookups(model, catalog::store_of(each.id))) {
            fail_for_old_lookups(catalog::store_of(each.id));
        }
    }
    return 0;
}

// Transforms that read the column lose its values in place. Their readers follow, as do transforms that read models.
int64 purge_transforms(const Models& models, const transform::Erasure& erasure) {
    const auto reads_vault = [&](const catalog::Object& model) {
        return std::ranges::any_of(catalog::dependencies_of(model.id), [&](ObjectId id) {
            return std::ranges::find(models, id, &catalog::Object::id) != models.end();
        });
    };
    const Models concerned = with_readers(models, [&](const catalog::Object& model) {
        return model.is_transform() && (transform::reads_erased(model, erasure) || reads_vault(model));
    });
    int64 purged = 0;
    for (const catalog::Object& each : concerned) {
        if (each.is_transform() && transform::reads_erased(each, erasure)) {
            purged +=
                erase_in(each, purging, [&](const catalog::Object& model) { return transform::purge(model, erasure); });
        } else if (each.is_transform() && catalog::read_cursor(each.id)) {
            purged += erase_in(each, purging, [&](const catalog::Object& model) {
                return transform::erase(model, erasure, [](const Strings&) {});
            });
        } else if (catalog::read_cursor(each.id)) {
            if (each.kind != catalog::kind::cube) {
                erase_in(each, purging,
                         [&](const catalog::Object& model) { return require_no_old_lookups(model, concerned); });
            }
            catch_up(each, purging);
        }
    }
    for (const catalog::Object& each : concerned) {
        model::trim_journal(each.id);
    }
    return purged + erase_from_former_transforms(concerned, purging, erasure);
}

} // namespace

int64 purge_column(const catalog::Object& table, const String& column) {
    catalog::require_own_version();
    catalog::require_owner(table);
    const Models models = lock_with_models(table.id);
    catalog::reread(table);
    const catalog::Instance instance = catalog::get_instance(table.id);
    const Set<int> indexes = store::columns_to_purge(instance, table.name, column);
    Vector<int32> ordinals;
    for (const int i : indexes) {
        ordinals.push_back(i + 1);
    }
    int64 purged = purge_models(instance, indexes);
    purged += erase_from_former_hubs(instance, purging, "true", ordinals);
    purged += store::purge_columns(instance, indexes);
    purged += purge_transforms(models, {.source = table.name, .ordinals = ordinals});
    catalog::execute("DELETE FROM cdc.errors WHERE object_id = $1", {table.id});
    for (const catalog::Object& model : models) {
        model::Problems::erase_log(model.id, std::nullopt);
    }
    return purged;
}

} // namespace cdc::control
