#include "catalog/access.hpp"

#include "pg/error.hpp"
#include "pg/role.hpp"

extern "C" {
#include "access/heapam.h"
#include "catalog/index.h"
}

namespace cdc::catalog {
namespace {

constexpr pg::QueryOptions latest_rows{.see = pg::See::latest, .keep_plan = true};
constexpr std::size_t max_columns = 16;

// Each captured commit and each read of a live view asks for several relations, so the last answers are kept until a
// relation or a schema changes.
struct KnownRelation {
    NameData name;
    Oid relation;
};

std::array<KnownRelation, 16> known_relations;
std::size_t known_count = 0;
bool is_known_installed = false;
uint64 name_changes = 0; // 0 until they are watched

void watch_names() {
    name_changes = 1;
    for (const int cache : {RELNAMENSP, NAMESPACENAME, FOREIGNDATAWRAPPERNAME}) {
        CacheRegisterSyscacheCallback(
            cache,
            [](Datum, int, uint32) {
                known_count = 0;
                is_known_installed = false;
                ++name_changes;
            },
            0);
    }
}

Oid find(const char* name) {
    for (const KnownRelation& known : std::span(known_relations.data(), known_count)) {
        if (*NameStr(known.name) == *name && std::strcmp(NameStr(known.name), name) == 0) {
            return known.relation;
        }
    }
    if (name_changes == 0) {
        watch_names();
    }
    const uint64 seen = name_changes;
    const Oid namespace_id = get_namespace_oid(schema, true);
    const Oid found = namespace_id == InvalidOid ? InvalidOid : get_relname_relid(name, namespace_id);
    if (found != InvalidOid && seen == name_changes) {
        known_count %= known_relations.size();
        KnownRelation& known = known_relations[known_count++];
        namestrcpy(&known.name, name);
        known.relation = found;
    }
    return found;
}

// The catalog's indexes are all over plain columns, and none that this is used for is partial.
void add_index_entry(Relation table, Relation index, ItemPointer row, const Datum* values, const bool* nulls) {
    std::array<Datum, INDEX_MAX_KEYS> key;
    std::array<bool, INDEX_MAX_KEYS> key_nulls;
    const int16* columns = index->rd_index->indkey.values;
    for (int i = 0; i < index->rd_index->indnatts; ++i) {
        key[i] = values[columns[i] - 1];
        key_nulls[i] = nulls[columns[i] - 1];
    }
    if (index->rd_index->indisready) {
        index_insert(index, key.data(), key_nulls.data(), row, table,
                     index->rd_index->indisunique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, nullptr);
    }
}

} // namespace

// Anyone who may create a schema could make a cdc.objects where the extension is absent, but not this wrapper.
bool is_installed() {
    if (is_known_installed) {
        return true;
    }
    const uint64 seen = name_changes;
    const bool is_there =
        SearchSysCacheExists1(FOREIGNDATAWRAPPERNAME, CStringGetDatum("pg_cdc")) && find("objects") != InvalidOid;
    is_known_installed = is_there && seen == name_changes;
    return is_there;
}

Oid relation(const char* name) {
    const Oid found = find(name);
    if (found == InvalidOid) {
        pg::fail(ERRCODE_UNDEFINED_TABLE, text("the catalog of pg_cdc has no relation cdc.{}", name));
    }
    return found;
}

Oid owner() {
    return pg::owner_of(relation("objects"));
}

uint64 execute(const Sql& statement, pg::Parameters parameters) {
    const pg::RunAs extension(owner());
    return pg::execute(statement, parameters, latest_rows);
}

Vector<pg::Row> query(const Sql& statement, pg::Parameters parameters) {
    const pg::RunAs extension(owner());
    return pg::query(statement, parameters, latest_rows);
}

void scan(const char* table, const char* index, Datum key, Snapshot snapshot, pg::RowVisitor visit) {
    pg::IndexScan rows(relation(table), relation(index), snapshot);
    rows.seek({{0, BTEqualStrategyNumber, key}});
    while (rows.next()) {
        visit(rows.row());
    }
}

Inserter::Inserter(const char* table) : table_(relation(table), RowExclusiveLock) {
    const List* indexes = RelationGetIndexList(table_);
    indexes_.reserve(list_length(indexes));
    for (int i = 0; i < list_length(indexes); ++i) {
        indexes_.push_back(index_open(list_nth_oid(indexes, i), RowExclusiveLock));
    }
}

Inserter::~Inserter() {
    for (Relation index : indexes_) {
        index_close(index, NoLock);
    }
}

void Inserter::add(std::initializer_list<pg::Value> values) const {
    const int columns = table_->rd_att->natts;
    if (columns > static_cast<int>(max_columns)) {
        elog(ERROR, "table cdc.%s has an unexpected number of columns", NameStr(table_->rd_rel->relname));
    }
    std::array<Datum, max_columns> datums{};
    std::array<bool, max_columns> nulls{};
    nulls.fill(true);
    std::size_t column = 0;
    for (const pg::Value& value : values) {
        datums[column] = value.datum;
        nulls[column++] = value.is_null;
    }
    HeapTuple row = heap_form_tuple(table_->rd_att, datums.data(), nulls.data());
    simple_heap_insert(table_, row);
    for (Relation index : indexes_) {
        add_index_entry(table_, index, &row->t_self, datums.data(), nulls.data());
    }
    heap_freetuple(row);
}

} // namespace cdc::catalog
