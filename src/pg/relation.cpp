#include "pg/relation.hpp"

#include "pg/error.hpp"
#include "pg/value.hpp"

extern "C" {
#include "access/relation.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_operator.h"
#include "mb/pg_wchar.h"
#include "optimizer/plancat.h"
#include "pgstat.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"
}

namespace cdc::pg {
namespace {

[[noreturn]] void fail_as_dropped(Oid relation) {
    fail(ERRCODE_UNDEFINED_TABLE, text("relation with OID {} does not exist", relation));
}

std::optional<FormData_pg_class> find_class(Oid relation) {
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (tuple == nullptr) {
        return std::nullopt;
    }
    FormData_pg_class form{};
    std::memcpy(&form, GETSTRUCT(tuple), CLASS_TUPLE_SIZE);
    ReleaseSysCache(tuple);
    return form;
}

QualifiedName collation_name(Oid collation) {
    HeapTuple tuple = SearchSysCache1(COLLOID, ObjectIdGetDatum(collation));
    if (tuple == nullptr) {
        fail(ERRCODE_UNDEFINED_OBJECT, text("collation with OID {} does not exist", collation));
    }
    const auto* form = reinterpret_cast<Form_pg_collation>(GETSTRUCT(tuple));
    QualifiedName name{get_namespace_name(form->collnamespace), NameStr(form->collname)};
    ReleaseSysCache(tuple);
    return name;
}

} // namespace

Sql ColumnType::name() const {
    return Sql::trusted(format_type_extended(type, modifier, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

Sql ColumnType::declaration() const {
    if (collation == InvalidOid || collation == get_typcollation(type)) {
        return name();
    }
    return name() + " COLLATE " + collation_name(collation);
}

ColumnType ColumnType::base() const {
    ColumnType result = *this;
    result.type = getBaseTypeAndTypmod(type, &result.modifier);
    return result;
}

// What try_relation_open() does, less a catalog lookup that each captured write would pay for.
OpenRelation::OpenRelation(Oid relation, LOCKMODE lock) {
    if (lock != NoLock) {
        LockRelationOid(relation, lock);
    }
    relation_ = RelationIdGetRelation(relation);
    if (relation_ == nullptr) {
        fail(ERRCODE_UNDEFINED_TABLE, text("relation with OID {} does not exist", relation));
    }
    if (RelationUsesLocalBuffers(relation_)) {
        MyXactFlags |= XACT_FLAGS_ACCESSEDTEMPNAMESPACE;
    }
    pgstat_init_relation(relation_);
}

OpenRelation::~OpenRelation() {
    relation_close(relation_, NoLock);
}

Vector<Column> columns_of(TupleDesc shape) {
    Vector<Column> columns;
    for (int position = 0; position < shape->natts; ++position) {
        const FormData_pg_attribute* attribute = TupleDescAttr(shape, position);
        if (!attribute->attisdropped) {
            columns.push_back({.name = NameStr(attribute->attname),
                               .type = {attribute->atttypid, attribute->atttypmod, attribute->attcollation},
                               .position = position,
                               .not_null = attribute->attnotnull,
                               .has_default = attribute->atthasdef,
                               .is_identity = attribute->attidentity != '\0',
                               .is_generated = attribute->attgenerated != '\0'});
        }
    }
    return columns;
}

Vector<Column> columns_of(Oid relation) {
    return columns_of(OpenRelation(relation, AccessShareLock)->rd_att);
}

TupleDesc shape_with(const Vector<Column>& columns) {
    TupleDesc shape = CreateTemplateTupleDesc(static_cast<int>(columns.size()));
    AttrNumber number = 0;
    for (const Column& column : columns) {
        TupleDescInitEntry(shape, ++number, column.name.c_str(), column.type.type, column.type.modifier, 0);
        TupleDescInitEntryCollation(shape, number, column.type.collation);
    }
    return shape;
}

const Column* find_column(const Vector<Column>& columns, StringView name) {
    const auto found = std::find_if(columns.begin(), columns.end(), [&](const Column& c) { return c.name == name; });
    return found == columns.end() ? nullptr : &*found;
}

int require_column(Relation relation, StringView name, Oid type) {
    for (int position = 0; position < relation->rd_att->natts; ++position) {
        const FormData_pg_attribute* attribute = TupleDescAttr(relation->rd_att, position);
        if (!attribute->attisdropped && name == NameStr(attribute->attname) &&
            (attribute->atttypid == type || getBaseType(attribute->atttypid) == getBaseType(type))) {
            return position;
        }
    }
    fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
         text("pg_cdc needs column \"{}\" of type {} in {}", name, format_type_be(type), display_name(relation->rd_id)),
         {.hint = "Generated columns follow their source: alter the source instead."});
}

bool relation_exists(Oid relation) {
    return SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relation));
}

Oid find_relation(const QualifiedName& name) {
    const Oid schema = get_namespace_oid(name.schema.c_str(), true);
    return schema == InvalidOid ? InvalidOid : get_relname_relid(name.name.c_str(), schema);
}

std::optional<QualifiedName> find_name(Oid relation) {
    const std::optional<FormData_pg_class> form = find_class(relation);
    const char* schema = form ? get_namespace_name(form->relnamespace) : nullptr;
    if (!form || schema == nullptr) {
        return std::nullopt;
    }
    return QualifiedName{schema, NameStr(form->relname)};
}

QualifiedName name_of(Oid relation) {
    std::optional<QualifiedName> name = find_name(relation);
    if (!name) {
        fail_as_dropped(relation);
    }
    return std::move(*name);
}

String display_name(const QualifiedName& name) {
    return quote_qualified_identifier(name.schema.c_str(), name.name.c_str());
}

String display_name(Oid relation) {
    return display_name(name_of(relation));
}

Oid owner_of(Oid relation) {
    const std::optional<FormData_pg_class> form = find_class(relation);
    if (!form) {
        fail_as_dropped(relation);
    }
    return form->relowner;
}

double estimated_rows(Oid relation) {
    double rows = 0;
    for (const Oid leaf : leaves_of(relation, AccessShareLock)) {
        BlockNumber pages = 0;
        double tuples = 0;
        double all_visible = 0;
        estimate_rel_size(OpenRelation(leaf, NoLock), nullptr, &pages, &tuples, &all_visible);
        rows += std::max(tuples, 0.0);
    }
    return rows;
}

bool is_partial(Relation index) {
    return !heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr);
}

bool has_expressions(Relation index) {
    return !heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs, nullptr);
}

PrimaryKey primary_key_of(Oid table) {
    Oid constraint = InvalidOid;
    if (get_primary_key_attnos(table, true, &constraint) == nullptr) {
        return {};
    }
    PrimaryKey key{get_constraint_name(constraint), {}};
    const OpenRelation index(get_constraint_index(constraint), AccessShareLock);
    for (const int16 number : std::span(&index->rd_index->indkey.values[0], index->rd_index->indnkeyatts)) {
        key.columns.emplace_back(get_attname(table, number, false));
    }
    return key;
}

Vector<Oid> tree_of(Oid relation, LOCKMODE lock) {
    if (lock != NoLock) {
        LockRelationOid(relation, lock);
    }
    Vector<Oid> members;
    const List* tree = relation_exists(relation) ? find_all_inheritors(relation, lock, nullptr) : NIL;
    for (int i = 0; i < list_length(tree); ++i) {
        members.push_back(list_nth_oid(tree, i));
    }
    return members;
}

Vector<Oid> leaves_of(Oid relation, LOCKMODE lock) {
    if (lock != NoLock) {
        LockRelationOid(relation, lock);
    }
    if (get_rel_relkind(relation) != RELKIND_PARTITIONED_TABLE) {
        return {relation};
    }
    Vector<Oid> leaves = tree_of(relation, lock);
    leaves.erase(std::remove_if(leaves.begin(), leaves.end(),
                                [](Oid member) { return get_rel_relkind(member) == RELKIND_PARTITIONED_TABLE; }),
                 leaves.end());
    return leaves;
}

Strings parse_name(const String& name) {
    Strings parts = from_datum<Strings>(DirectFunctionCall2(parse_ident, Value(name).datum, BoolGetDatum(true)));
    for (String& part : parts) {
        part.resize(pg_mbcliplen(part.c_str(), static_cast<int>(part.size()), NAMEDATALEN - 1));
    }
    return parts;
}

String parse_identifier(const String& name) {
    const Strings parts = parse_name(name);
    if (parts.size() != 1) {
        fail(ERRCODE_INVALID_NAME, text("\"{}\" is not a single name", name),
             {.hint = "Put a name that holds a dot in double quotes."});
    }
    return parts.front();
}

Sql operator_name(Oid id) {
    HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(id));
    const auto* form = reinterpret_cast<Form_pg_operator>(GETSTRUCT(tuple));
    Sql result = sql("OPERATOR({schema}.{name})", {{"schema", Identifier{get_namespace_name(form->oprnamespace)}},
                                                   {"name", Sql::trusted(NameStr(form->oprname))}});
    ReleaseSysCache(tuple);
    return result;
}

Sql equality_operator(Oid type) {
    const TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);
    if (entry->eq_opr == InvalidOid || entry->lt_opr == InvalidOid) {
        fail(ERRCODE_UNDEFINED_FUNCTION, text("type {} cannot be part of a key", format_type_be(type)),
             {.detail = "It has no default B-tree ordering."});
    }
    return operator_name(entry->eq_opr);
}

Sql key_term(const Column& column, const Sql& value) {
    return column.null_is_value ? "(ARRAY[" + value + "])" : value;
}

// An array of arrays is one array, which is empty for a NULL too.
Sql same_value(const Column& column, const Sql& left, const Sql& right) {
    if (!column.null_is_value) {
        return left + " " + equality_operator(column.type.type) + " " + right;
    }
    const Sql same = key_term(column, left) + " OPERATOR(pg_catalog.=) " + key_term(column, right);
    return type_is_array(column.type.type) ? same + " AND (" + left + " IS NULL) = (" + right + " IS NULL)" : same;
}

Sql same_key(const Vector<Column>& key, const Sql& left, const Sql& right) {
    const auto equal = [&](const Column& column) {
        return same_value(column, column_of(left, column.name), column_of(right, column.name));
    };
    return key.empty() ? Sql("true") : join_each(key, equal, " AND ");
}

} // namespace cdc::pg
