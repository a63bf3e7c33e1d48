#include "store/schema/partition_scope.hpp"

#include "generated/generate.hpp"
#include "pg/trust.hpp"
#include "store/schema/key_order.hpp"

extern "C" {
#include "catalog/pg_inherits.h"
#include "partitioning/partbounds.h"
#include "utils/fmgroids.h"
#include "utils/partcache.h"
#include "utils/ruleutils.h"
}

namespace cdc::store {
namespace {

// A row of a system catalog that passes a test: the present one, or else the last that this transaction has removed.
HeapTuple last_catalog_row(Relation catalog, Oid index, AttrNumber key_column, Oid key,
                           FunctionRef<bool(HeapTuple)> passes) {
    HeapTuple found = nullptr;
    for (Snapshot snapshot : {Snapshot{}, SnapshotAny}) {
        ScanKeyData bound;
        ScanKeyInit(&bound, key_column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(key));
        SysScanDesc scan = systable_beginscan(catalog, index, true, snapshot, 1, &bound);
        const auto is_later_removal = [&](HeapTupleHeader row) {
            return (row->t_infomask & HEAP_XMAX_INVALID) == 0 && !HEAP_XMAX_IS_LOCKED_ONLY(row->t_infomask) &&
                   TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(row)) &&
                   (found == nullptr || HeapTupleHeaderGetCmax(row) > HeapTupleHeaderGetCmax(found->t_data));
        };
        for (HeapTuple row = systable_getnext(scan); row != nullptr; row = systable_getnext(scan)) {
            if (passes(row) && (snapshot == nullptr || is_later_removal(row->t_data))) {
                found = heap_copytuple(row);
            }
        }
        systable_endscan(scan);
        if (found != nullptr) {
            break;
        }
    }
    return found;
}

// How a partition hangs in its tree, or last did.
struct Attachment {
    Oid parent;
    PartitionBoundSpec* bounds;
    double rows;
};

std::optional<Attachment> attachment_of(Oid partition) {
    const pg::OpenRelation classes(RelationRelationId, AccessShareLock);
    const pg::OpenRelation parents(InheritsRelationId, AccessShareLock);
    HeapTuple entry = last_catalog_row(classes, ClassOidIndexId, Anum_pg_class_oid, partition, [](HeapTuple row) {
        return !heap_attisnull(row, Anum_pg_class_relpartbound, nullptr);
    });
    HeapTuple link = last_catalog_row(parents, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid, partition,
                                      [](HeapTuple) { return true; });
    if (entry == nullptr || link == nullptr) {
        return std::nullopt;
    }
    bool is_null = false;
    const auto bounds =
        pg::from_datum<String>(heap_getattr(entry, Anum_pg_class_relpartbound, classes->rd_att, &is_null));
    return Attachment{reinterpret_cast<Form_pg_inherits>(GETSTRUCT(link))->inhparent,
                      static_cast<PartitionBoundSpec*>(stringToNode(bounds.c_str())),
                      std::max<double>(reinterpret_cast<Form_pg_class>(GETSTRUCT(entry))->reltuples, 0)};
}

// 0 for an expression, and for a column outside the key.
int32 key_position_of(const catalog::Instance& instance, Oid table, AttrNumber column) {
    const catalog::StoredColumn* stored =
        column > 0 ? instance.find_column(get_attname(table, column, false)) : nullptr;
    return stored != nullptr && has_plain_constants(stored->type.base().type) ? stored->key_position : 0;
}

// The key's positions that a table is partitioned by; none unless all that it is partitioned by is in the key.
Vector<int32> parts_of_level(const catalog::Instance& instance, Relation table) {
    pg::load_expressions_as_owner(table);
    PartitionKey key = RelationGetPartitionKey(table);
    Vector<int32> parts;
    for (const AttrNumber column : std::span(key->partattrs, key->partnatts)) {
        parts.push_back(key_position_of(instance, table->rd_id, column));
    }
    return contains(parts, 0) ? Vector<int32>() : parts;
}

// No index leads to the rows of a hash partition.
void add_indexable_parts(Vector<int32>& parts, Relation table, const Vector<int32>& more) {
    for (const int32 part : more) {
        if (RelationGetPartitionKey(table)->strategy != PARTITION_STRATEGY_HASH && !contains(parts, part)) {
            parts.push_back(part);
        }
    }
}

// Writes the constraint that the server makes of a partition's bounds as a condition on the key.
class BoundsWriter {
public:
    BoundsWriter(const catalog::Instance& instance, Oid parent) : instance_(instance), parent_(parent) {}

    Sql all_of(const List* nodes, const Sql& separator, int first = 0) const {
        Vector<Sql> each;
        for (int i = first; i < list_length(nodes); ++i) {
            each.push_back(write(static_cast<Node*>(list_nth(nodes, i))));
        }
        return join(each, separator);
    }

private:
    Sql write(Node* node) const {
        switch (nodeTag(node)) {
        case T_Var:
            return key_part(key_position_of(instance_, parent_, castNode(Var, node)->varattno));
        case T_RelabelType:
            return write(reinterpret_cast<Node*>(castNode(RelabelType, node)->arg));
        case T_Const:
            return constant(*castNode(Const, node));
        case T_ArrayExpr:
            return "ARRAY[" + all_of(castNode(ArrayExpr, node)->elements, ", ") + "]";
        case T_NullTest:
            return write(reinterpret_cast<Node*>(castNode(NullTest, node)->arg)) +
                   (castNode(NullTest, node)->nulltesttype == IS_NULL ? Sql(" IS NULL") : Sql(" IS NOT NULL"));
        case T_BoolExpr:
            return logic(*castNode(BoolExpr, node));
        case T_OpExpr: {
            const auto* test = castNode(OpExpr, node);
            return comparison("{left} {operator} {right} {collation}", test->opno, test->args, test->inputcollid);
        }
        case T_ScalarArrayOpExpr: {
            const auto* test = castNode(ScalarArrayOpExpr, node);
            return comparison("{left} {operator} ANY ({right} {collation})", test->opno, test->args, test->inputcollid);
        }
        default:
            // The parent goes by its name, which lasts through a dump.
            Assert(castNode(FuncExpr, node)->funcid == F_SATISFIES_HASH_PARTITION);
            return sql("satisfies_hash_partition({parent}::regclass, {arguments})",
                       {{"parent", Literal{pg::display_name(parent_)}},
                        {"arguments", all_of(castNode(FuncExpr, node)->args, ", ", 1)}});
        }
    }

    static Sql constant(const Const& value) {
        const pg::ColumnType type{getBaseType(value.consttype)};
        return Sql(Literal{pg::to_text(type.type, value.constvalue)}) + "::" + type.name();
    }

    Sql logic(const BoolExpr& test) const {
        return (test.boolop == NOT_EXPR ? Sql("NOT (") : Sql("(")) +
               all_of(test.args, test.boolop == OR_EXPR ? Sql(" OR ") : Sql(" AND ")) + ")";
    }

    Sql comparison(const char* pattern, Oid id, const List* sides, Oid collation) const {
        return sql(pattern,
                   {{"left", write(static_cast<Node*>(linitial(sides)))},
                    {"operator", pg::operator_name(id)},
                    {"right", write(static_cast<Node*>(lsecond(sides)))},
                    {"collation",
                     collation == InvalidOid ? Sql() : "COLLATE " + Sql::trusted(generate_collation_name(collation))}});
    }

    const catalog::Instance& instance_;
    Oid parent_;
};

} // namespace

// Where a parent has gone too, so have all its partitions, and the levels above it say which rows those had.
PartitionScope scope_of(const catalog::Instance& instance, Oid partition) {
    Vector<Attachment> levels;
    for (Set<Oid> seen; partition != instance.source; partition = levels.front().parent) {
        const std::optional<Attachment> level = attachment_of(partition);
        if (!level || !seen.insert(partition).second) {
            return {};
        }
        levels.insert(levels.begin(), *level);
    }
    const pg::LocalSettings settings;
    settings.pin_formats();
    settings.set("search_path", "pg_catalog, pg_temp");
    PartitionScope scope{.is_exact = true, .rows = levels.empty() ? 0 : levels.back().rows};
    for (const Attachment& level : levels) {
        if (!pg::relation_exists(level.parent)) {
            break;
        }
        const pg::OpenRelation parent(level.parent, AccessShareLock);
        const Vector<int32> parts = parts_of_level(instance, parent);
        scope.is_exact &= !parts.empty();
        if (const List* tests = parts.empty() ? NIL : get_qual_from_partbound(parent, level.bounds); tests != NIL) {
            scope.condition += " AND " + BoundsWriter(instance, level.parent).all_of(tests, " AND ");
            add_indexable_parts(scope.parts, parent, parts);
        }
    }
    return scope;
}

// The first partition of each level stands for the others.
Vector<int32> partitioning_parts(const catalog::Instance& instance) {
    Vector<int32> parts;
    for (Oid table = instance.source; get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;) {
        const pg::OpenRelation level(table, AccessShareLock);
        add_indexable_parts(parts, level, parts_of_level(instance, level));
        const List* partitions = find_inheritance_children(table, NoLock);
        table = partitions == NIL ? InvalidOid : linitial_oid(partitions);
    }
    return parts;
}

void index_key_parts(const catalog::Instance& instance, const Vector<int32>& parts) {
    const Strings names = KeyOrder(instance, parts).names();
    Vector<int> places;
    while (places.size() < parts.size()) {
        places.push_back(get_attnum(instance.current_table, names[places.size()].c_str()) - 1);
    }
    const auto has_index = [&] {
        const pg::OpenRelation table(instance.current_table, AccessShareLock);
        return pg::find_index(table, {places.data(), places.size()}) != InvalidOid;
    };
    if (!parts.empty() && !has_index()) {
        generated::run_as_extension(
            sql("CREATE INDEX ON {table} ({columns})",
                {{"table", pg::name_of(instance.current_table)}, {"columns", column_list(names)}}));
    }
}

} // namespace cdc::store
