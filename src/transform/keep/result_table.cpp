#include "transform/keep/result_table.hpp"

#include "generated/generate.hpp"
#include "pg/error.hpp"

extern "C" {
#include "commands/defrem.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
}

namespace cdc::transform {
namespace {

constexpr StringView index_label = "_transform_key";

// The index is known by its name, which outlasts a restore and a rebuild of the index.
Oid own_index_of(Relation table) {
    const List* indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); ++i) {
        if (pg::name_of(list_nth_oid(indexes, i)).name.view().find(index_label) != StringView::npos) {
            return list_nth_oid(indexes, i);
        }
    }
    return InvalidOid;
}

bool is_on_key(Relation table, Oid id, const ResultShape& shape) {
    const pg::OpenRelation index(id, AccessShareLock);
    const int16* columns = index->rd_index->indkey.values;
    if (shape.key.empty()) {
        return columns[0] == InvalidAttrNumber;
    }
    return std::ranges::equal(std::span(columns, index->rd_index->indnkeyatts),
                              positions_in(table, shape.key_columns()),
                              [](int16 number, int position) { return number == position + 1; });
}

// Whether the table has an index besides the key's that can refuse a row.
bool has_other_unique_index(Relation table) {
    const List* indexes = RelationGetIndexList(table);
    int refusing = 0;
    for (int i = 0; i < list_length(indexes); ++i) {
        const pg::OpenRelation index(list_nth_oid(indexes, i), AccessShareLock);
        refusing += index->rd_index->indisunique || index->rd_index->indisexclusion ? 1 : 0;
    }
    return refusing > 1;
}

Vector<pg::Column> with_place(Vector<pg::Column> columns) {
    columns.push_back({"hdr__place", {TIDOID}});
    return columns;
}

} // namespace

void index_result(Oid table, const ResultShape& shape) {
    if (own_index_of(pg::OpenRelation(table, AccessShareLock)) != InvalidOid) {
        return;
    }
    const QualifiedName name = pg::name_of(table);
    const char* index =
        ChooseRelationName(name.name.c_str(), nullptr, index_label.substr(1).data(), get_rel_namespace(table), false);
    generated::run_as_extension(sql("CREATE UNIQUE INDEX {index} ON {table} {terms}",
                                    {{"index", Identifier{index}},
                                     {"table", name},
                                     {"terms", unique_terms(model::names_of(shape.key_type.fields()))}}));
}

// A column of the old key may have been dropped, and the index with it.
void forget_other_key(Oid table, const ResultShape& shape) {
    const Oid index = own_index_of(pg::OpenRelation(table, AccessShareLock));
    if (index != InvalidOid && is_on_key(pg::OpenRelation(table, AccessShareLock), index, shape)) {
        return;
    }
    if (index != InvalidOid) {
        generated::run_as_owner(table, Sql("DROP INDEX ") + pg::name_of(index));
    }
    generated::run_as_owner(table, Sql("DELETE FROM ONLY ") + pg::name_of(table));
}

bool is_empty(Oid table) {
    return pg::execute(sql("SELECT FROM ONLY {table} LIMIT 1", {{"table", pg::name_of(table)}}), {},
                       {.see = pg::See::latest, .as_table_owner = true}) == 0;
}

ResultTable::ResultTable(Oid table, const ResultShape& shape)
    : table_(table), shape_(shape), rows_(table, shape.key_columns()),
      positions_(positions_in(rows_.relation(), shape.columns)), removals_(with_place(shape.columns)),
      updates_(removals_.shape()), inserts_(removals_.shape()), values_(shape.width() + 1), nulls_(values_.size()) {}

KeyRow ResultTable::find(Cells key) {
    found_.reset();
    if (TupleTableSlot* slot = rows_.find(key)) {
        const pg::Row row(slot);
        const Cells cells = model::make_cells(positions_.size());
        for (std::size_t i = 0; i < positions_.size(); ++i) {
            cells[i] = {row.datum(positions_[i]), row.is_null(positions_[i])};
        }
        found_ = cells;
        found_at_ = slot->tts_tid;
    }
    return found_;
}

void ResultTable::set(const KeyRow& row) {
    if (shape_.same(found_, row)) {
        return;
    }
    for (int i = 0; i < shape_.width(); ++i) {
        values_[i] = row ? (*row)[i].value : 0;
        nulls_[i] = !row || (*row)[i].isnull;
    }
    values_.back() = PointerGetDatum(&found_at_);
    (!row ? removals_ : found_ ? updates_ : inserts_).add(values_.data(), nulls_.data());
}

// Rows that exchange the values of a unique index can't be updated in any order, so they go and come again.
void ResultTable::finish() {
    if (written() == 0) {
        return;
    }
    if (updates_.size() < 2 || !has_other_unique_index(rows_.relation())) {
        write(false);
        return;
    }
    ErrorData* error = pg::attempt([&] { write(false); });
    if (error != nullptr && error->sqlerrcode != ERRCODE_UNIQUE_VIOLATION &&
        error->sqlerrcode != ERRCODE_EXCLUSION_VIOLATION) {
        ReThrowError(error);
    }
    if (error != nullptr) {
        write(true);
    }
}

// A value that stays keeps its stored form, which spares a large one a copy.
void ResultTable::set_values(const pg::NewRow& row, TupleTableSlot* values, TupleTableSlot* stored) const {
    const pg::Row wanted(values);
    for (int i = 0; i < shape_.width(); ++i) {
        const int position = positions_[i];
        if (stored == nullptr || !shape_.fields[i].same({stored->tts_values[position], stored->tts_isnull[position]},
                                                        {wanted.datum(i), wanted.is_null(i)})) {
            row.set(position, wanted.datum(i), wanted.is_null(i));
        }
    }
}

// The next apply goes on from the table's rows.
void ResultTable::require_unaltered(const pg::NewRow& row, TupleTableSlot* values) const {
    const pg::Row wanted(values);
    for (int i = 0; i < shape_.width() && rows_.relation()->trigdesc != nullptr; ++i) {
        const TriggerDesc& triggers = *rows_.relation()->trigdesc;
        if ((triggers.trig_insert_before_row || triggers.trig_update_before_row) &&
            !row.has(positions_[i], wanted.datum(i), wanted.is_null(i))) {
            pg::fail(ERRCODE_TRIGGERED_ACTION_EXCEPTION,
                     text("a trigger on {} changed column \"{}\"", pg::display_name(table_), shape_.columns[i].name),
                     {.hint = "A trigger may set only the columns that you have added to the table."});
        }
    }
}

void ResultTable::write(bool moves_updated_rows) const {
    pg::TableWriter writer(table_);
    TupleTableSlot* stored = table_slot_create(writer.relation(), nullptr);
    const pg::Scratch per_row;
    const auto for_each_stored = [&](const pg::RowStore& changes, FunctionRef<void(TupleTableSlot*)> visit) {
        changes.rewind();
        while (TupleTableSlot* values = changes.next()) {
            per_row.reset();
            const pg::InContext scope(per_row);
            auto* place = reinterpret_cast<ItemPointer>(DatumGetPointer(pg::Row(values).datum(shape_.width())));
            table_tuple_fetch_row_version(writer.relation(), place, SnapshotAny, stored);
            visit(values);
        }
    };
    for_each_stored(removals_, [&](TupleTableSlot*) { writer.remove(stored); });
    if (moves_updated_rows) {
        for_each_stored(updates_, [&](TupleTableSlot*) { writer.remove(stored); });
    }
    for_each_stored(updates_, [&](TupleTableSlot* values) {
        const pg::NewRow row = writer.row();
        row.copy(stored);
        set_values(row, values, stored);
        moves_updated_rows ? writer.insert(row) : writer.update(stored, row);
        require_unaltered(row, values);
    });
    ExecDropSingleTupleTableSlot(stored);
    write_inserts(writer);
    writer.finish();
}

void ResultTable::write_inserts(pg::TableWriter& writer) const {
    Vector<std::pair<int, ExprState*>> defaults;
    for (const pg::Column& column : pg::columns_of(writer.relation()->rd_att)) {
        if ((column.has_default || column.is_identity) && !column.is_generated &&
            !contains(positions_, column.position)) {
            auto* value = reinterpret_cast<Expr*>(build_column_default(writer.relation(), column.position + 1));
            defaults.emplace_back(column.position, ExecInitExpr(expression_planner(value), nullptr));
        }
    }
    ExprContext* context = CreateStandaloneExprContext();
    inserts_.rewind();
    while (TupleTableSlot* values = inserts_.next()) {
        ResetExprContext(context);
        const pg::NewRow row = writer.row();
        set_values(row, values, nullptr);
        for (const auto& [position, expression] : defaults) {
            bool is_null = false;
            const Datum value = ExecEvalExprSwitchContext(expression, context, &is_null);
            row.set(position, value, is_null);
        }
        writer.insert(row);
        require_unaltered(row, values);
    }
    FreeExprContext(context, true);
}

} // namespace cdc::transform
