#include "transform/query/images.hpp"

extern "C" {
#include "access/nbtree.h"
#include "utils/typcache.h"
}

namespace cdc::transform {

// The fields of an anonymous record may have no ordering, which shows only when two are compared.
bool is_orderable(Oid type) {
    return type != RECORDOID && type != RECORDARRAYOID &&
           lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr != InvalidOid;
}

// An operator class says so itself, for the sake of deduplicating its indexes. Those of numeric and char can't know
// that a modifier fixes the scale or the padding, and that of interval claimed it wrongly in early releases.
bool has_one_image(const pg::ColumnType& type) {
    const pg::ColumnType base = type.base();
    if (!is_orderable(base.type) || base.type == INTERVALOID) {
        return false;
    }
    if ((base.type == NUMERICOID || base.type == BPCHAROID) && base.modifier < 0) {
        return false;
    }
    if (base.collation != InvalidOid && !get_collation_isdeterministic(base.collation)) {
        return false;
    }
    if (const Oid subtype = get_range_subtype(base.type); subtype != InvalidOid) {
        return has_one_image({subtype, -1, get_range_collation(base.type)});
    }
    const TypeCacheEntry* entry = lookup_type_cache(base.type, TYPECACHE_BTREE_OPFAMILY);
    const Oid test =
        get_opfamily_proc(entry->btree_opf, entry->btree_opintype, entry->btree_opintype, BTEQUALIMAGE_PROC);
    return base.type == NUMERICOID || (test != InvalidOid && test < FirstNormalObjectId);
}

} // namespace cdc::transform
