#include "store/past/relation_past.hpp"

#include "catalog/cache.hpp"
#include "catalog/relations.hpp"
#include "store/schema/gaps.hpp"
#include "store/views/objects.hpp"
#include "catalog/object.hpp"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
}

namespace cdc::store {
namespace {

const catalog::Cache<RelationPast> pasts;

// The relation, and the partitioned tables above it.
Vector<Oid> with_ancestors(Oid relation) {
    Vector<Oid> tables{relation};
    const List* ancestors = get_rel_relispartition(relation) ? get_partition_ancestors(relation) : NIL;
    for (int i = 0; i < list_length(ancestors); ++i) {
        tables.push_back(list_nth_oid(ancestors, i));
    }
    return tables;
}

void add_candidate(RelationPast& past, ObjectId id, Vector<Oid>& watched) {
    for (const catalog::RelationUse& use : catalog::relations_of(id)) {
        watched.push_back(use.relation);
    }
    const auto rank = [](const catalog::Instance& each) {
        return std::array<int32, 3>{each.enabled ? 1 : 0, each.keeps_history() ? 1 : 0, each.id};
    };
    std::optional<catalog::Instance> instance = catalog::find_instance(id);
    if (instance && (past.instance == nullptr || rank(*instance) > rank(*past.instance))) {
        past.instance = pg::make<catalog::Instance>(std::move(*instance));
    }
}

// A transform's table stands for a query over tables that have a past.
bool is_timeless(Oid relation) {
    if (const ObjectId id = catalog::find_user(relation, catalog::role::table); id != 0) {
        if (const std::optional<catalog::Object> object = catalog::find_object(id); object && object->is_transform()) {
            return false;
        }
    }
    return get_rel_persistence(relation) == RELPERSISTENCE_TEMP ||
           get_rel_namespace(relation) == get_namespace_oid(catalog::schema, false) ||
           std::ranges::any_of(catalog::uses_of(relation), &catalog::RelationUse::is_generated) ||
           getExtensionOfObject(RelationRelationId, relation) != InvalidOid;
}

const RelationPast* find_past(Oid relation, Vector<Oid>& watched) {
    auto* past = pg::make<RelationPast>();
    for (const Oid table : with_ancestors(relation)) {
        watched.push_back(table);
        for (const catalog::RelationUse& use : catalog::uses_of(table)) {
            if (use.role == catalog::role::source) {
                add_candidate(*past, use.object, watched);
            }
        }
    }
    if (!past->is_captured()) {
        past->is_timeless = is_timeless(relation);
        return past;
    }
    past->history_view = catalog::find_relation(past->instance->id, role::history_view);
    past->live_history_view = past->instance->is_derived()
                                  ? past->history_view
                                  : catalog::find_relation(past->instance->id, role::live_history_view);
    past->has_gaps = !gaps_of(past->instance->id, SnapshotSelf).empty();
    return past;
}

} // namespace

const RelationPast& past_of(Oid relation) {
    static constexpr RelationPast of_system{.is_timeless = true};
    return relation < FirstNormalObjectId
               ? of_system
               : *pasts.get(relation, [relation](Vector<Oid>& watched) { return find_past(relation, watched); });
}

const catalog::StoredColumn* stored_column(Oid relation, const String& name) {
    const RelationPast& past = past_of(relation);
    const catalog::StoredColumn* column = past.is_captured() ? past.instance->find_column(name) : nullptr;
    const Oid type = column == nullptr ? InvalidOid : get_atttype(relation, get_attnum(relation, name.c_str()));
    return type != InvalidOid && getBaseType(type) == column->type.base().type ? column : nullptr;
}

Oid captured_descendant(Oid relation) {
    const List* tables = has_subclass(relation) ? find_all_inheritors(relation, NoLock, nullptr) : NIL;
    for (int i = 1; i < list_length(tables); ++i) {
        if (catalog::find_user(list_nth_oid(tables, i), catalog::role::source) != 0) {
            return list_nth_oid(tables, i);
        }
    }
    return InvalidOid;
}

String describe_relation(Oid relation) {
    const char kind = get_rel_relkind(relation);
    return text("{} {}",
                kind == RELKIND_VIEW            ? "view"
                : kind == RELKIND_MATVIEW       ? "materialized view"
                : kind == RELKIND_FOREIGN_TABLE ? "foreign table"
                : kind == RELKIND_SEQUENCE      ? "sequence"
                                                : "table",
                pg::display_name(relation));
}

} // namespace cdc::store
