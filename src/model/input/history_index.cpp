#include "model/input/history_index.hpp"

#include "model/input/origin.hpp"
#include "pg/error.hpp"
#include "store/schema/long_values.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::model {
namespace {

// Models make indexes too, so the table notes those that a user asked for. Each is a list of its columns' ordinals.
constexpr const char* requested_indexes = "history_indexes";

void note_request(catalog::Object table, const catalog::Instance& instance, const Strings& names) {
    Vector<int32> ordinals;
    for (const String& name : names) {
        ordinals.push_back(instance.find_column(name)->ordinal);
    }
    Strings requested = table.options.list(requested_indexes);
    if (const String request = catalog::canonical_text(ordinals); !contains(requested, request)) {
        requested.push_back(request);
        table.options.set(requested_indexes, requested);
        catalog::update_object(table);
    }
}

} // namespace

void index_history(const catalog::Instance& instance, const Strings& names, const Sql& terms,
                   FunctionRef<void()> before_making) {
    Strings with_end = names;
    with_end.emplace_back("hdr__to_timestamp");
    ensure_index(instance.current_table, names, terms, before_making);
    ensure_index(instance.prior_table, with_end, terms.empty() ? terms : terms + ", hdr__to_timestamp", before_making);
}

void create_history_index(const catalog::Object& table, const Strings& names) {
    const catalog::Instance instance = catalog::get_instance(catalog::lock_own(table).id);
    if (!instance.keeps_history()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("{} keeps no history", table.display()),
                 {.detail = "It was enabled with history => false."});
    }
    if (names.empty() || names.size() >= INDEX_MAX_KEYS) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("columns must have from 1 to {} names", INDEX_MAX_KEYS - 1));
    }
    for (const String& name : names) {
        const catalog::StoredColumn* column = instance.find_column(name);
        if (column == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no captured column \"{}\"", table.display(), name));
        }
        if (std::ranges::count(names, name) > 1) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("column \"{}\" is named more than once", name));
        }
        if (lookup_type_cache(column->type.type, TYPECACHE_BTREE_OPFAMILY)->btree_opf == InvalidOid) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT, text("column \"{}\" cannot be indexed, since type {} has no order", name,
                                                    format_type_be(column->type.type)));
        }
    }
    index_history(instance, names, {}, [] {});
    note_request(catalog::get_object(table.id), instance, names);
}

Vector<Strings> requested_history_indexes(const catalog::Object& table) {
    Vector<Strings> indexes;
    const catalog::Instance instance = catalog::get_instance(table.id);
    for (const String& request : table.options.list(requested_indexes)) {
        const auto ordinals = pg::from_datum<Vector<int32>>(pg::from_text(INT4ARRAYOID, request));
        Strings names;
        for (const int32 ordinal : ordinals) {
            if (ordinal <= std::ssize(instance.columns) && !instance.columns[ordinal - 1].dropped) {
                names.push_back(instance.columns[ordinal - 1].name);
            }
        }
        if (names.size() == ordinals.size() && store::has_lookup_index(instance.prior_table, names)) {
            indexes.push_back(names);
        }
    }
    std::sort(indexes.begin(), indexes.end());
    return indexes;
}

} // namespace cdc::model
