#include "capture/change_table.hpp"

#include "capture/row_buffer.hpp"
#include "capture/transaction.hpp"
#include "core/mask.hpp"
#include "pg/error.hpp"

extern "C" {
#include "catalog/pg_am.h"
}

namespace cdc::capture {
namespace {

constexpr int columns_with_old_values = 128;

int16 flags_of(char fired, Cause cause) {
    const bool comes_first = fired == operation::insert ? cause.is_overtaken : cause.replaces_original;
    const int16 fate = cause.changes_key ? flag::changes_key : flag::ends_row;
    return static_cast<int16>((comes_first ? flag::replaces_original : 0) | (fired == operation::remove ? fate : 0) |
                              (cause.may_be_late ? flag::may_be_late : 0));
}

// The first columns, as a tuple holds them. They fill 16 bytes, so a row's values are aligned as in their source.
struct RowHead {
    static constexpr int columns = 4;

    RowHead(int64 transaction, char fired, Cause cause)
        : tx(transaction), operation(cause.by_comparing ? operation::found(fired) : fired),
          flags(flags_of(fired, cause)) {}

    int64 tx;
    int32 sequence = next_sequence_number();
    char operation;
    char padding = 0;
    int16 flags;
};
static_assert(sizeof(RowHead) == 16 && sizeof(RowHead) % MAXIMUM_ALIGNOF == 0);

// The most that a value takes in its row once the server has moved out what it can.
int widest_inline(const catalog::StoredColumn& column) {
    constexpr int padding = 7;
    constexpr int left_inline = 24;
    if (column.length > 0) {
        return column.length + padding;
    }
    return get_typstorage(column.type.type) == TYPSTORAGE_PLAIN ? BLCKSZ : left_inline + padding;
}

// Writers maintain no index and check no constraint, since those would run the owner's code.
void check_plain(Relation table) {
    if (table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relam != HEAP_TABLE_AM_OID ||
        table->rd_rel->relpersistence != RELPERSISTENCE_PERMANENT || table->rd_rel->relispartition ||
        RelationGetIndexList(table) != NIL) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("change table {} must be a logged heap table without indexes", pg::display_name(table->rd_id)));
    }
}

} // namespace

Image Image::allocate(std::size_t columns) {
    auto* values = static_cast<Datum*>(palloc(columns * (sizeof(Datum) + sizeof(bool))));
    auto* nulls = reinterpret_cast<bool*>(values + columns);
    std::fill_n(values, columns, 0);
    std::fill_n(nulls, columns, true);
    return {values, nulls};
}

Image Image::copy(const catalog::Instance& instance) const {
    const Image result = allocate(instance.columns.size());
    for (const catalog::StoredColumn& column : instance.columns) {
        if (const int i = column.ordinal - 1; !nulls[i]) {
            result.values[i] = datumCopy(values[i], column.by_value, column.length);
            result.nulls[i] = false;
        }
    }
    return result;
}

Sql change_declarations(const catalog::Instance& instance) {
    Vector<Sql> columns{Sql(R"(hdr__tx bigint NOT NULL, hdr__sequence int NOT NULL, hdr__operation "char" NOT NULL,
                               hdr__flags smallint NOT NULL)")};
    for (const catalog::StoredColumn& column : instance.columns) {
        columns.push_back(column.column().declaration());
    }
    columns.push_back(Sql("hdr__mask bytea, hdr__omitted bytea"));
    for (const catalog::StoredColumn& column : instance.columns) {
        if (const std::optional<String> name = old_value_column(column)) {
            columns.push_back(pg::Column{.name = *name, .type = column.type}.declaration());
        }
    }
    return join(columns);
}

std::optional<String> old_value_column(const catalog::StoredColumn& column) {
    if (column.key_position > 0 || column.ordinal > columns_with_old_values) {
        return std::nullopt;
    }
    return text("hdr__old_{}", column.ordinal);
}

ChangeLayout::ChangeLayout(const catalog::Instance& instance, Relation table)
    : tx(pg::require_column(table, "hdr__tx", INT8OID)), sequence(pg::require_column(table, "hdr__sequence", INT4OID)),
      operation(pg::require_column(table, "hdr__operation", CHAROID)),
      flags(pg::require_column(table, "hdr__flags", INT2OID)), mask(pg::require_column(table, "hdr__mask", BYTEAOID)),
      omitted(pg::require_column(table, "hdr__omitted", BYTEAOID)), width(table->rd_att->natts), packer(table->rd_att) {
    check_plain(table);
    constexpr int header_bytes = 760;
    int widest_row = header_bytes;
    for (const catalog::StoredColumn& column : instance.columns) {
        const std::optional<String> old_value = old_value_column(column);
        values.push_back(pg::require_column(table, column.name, column.type.type));
        old_values.push_back(old_value ? pg::require_column(table, *old_value, column.type.type) : -1);
        widest_row += widest_inline(column) * (old_value ? 2 : 1);
    }
    old_values_fit = widest_row <= static_cast<int>(MaxHeapTupleSize);
    Vector<int> leading{tx, sequence, operation, flags};
    leading.insert(leading.end(), values.begin(), values.end());
    const int count = static_cast<int>(leading.size());
    starts_like_source = std::is_sorted(leading.begin(), leading.end()) && leading.back() == count - 1 &&
                         packer.least_columns() <= count;
}

ChangeWriter::ChangeWriter(const catalog::Instance& instance, const ChangeLayout& layout, RowBuffer* buffer)
    : instance_(instance), layout_(layout), buffer_(buffer), row_(Image::allocate(layout.width)),
      mask_(pg::zeroed_bytea(mask::size_for(static_cast<int>(instance.columns.size())))) {
    changed_.reserve(instance.columns.size());
}

void ChangeWriter::write(TransactionChanges& batch, const Image& before, const Image& after, Cause cause) {
    Assert(before || after);
    Assert(batch.instance == instance_.id);
    make_room();
    if (before && after) {
        changed_.clear();
        bool key_changed = false;
        for (const catalog::StoredColumn& column : instance_.columns) {
            if (!column.dropped && !same_value(column, before, after)) {
                changed_.push_back(column.ordinal - 1);
                key_changed |= column.key_position > 0;
            }
        }
        if (!key_changed) {
            write_update(batch, before, after, cause);
            return;
        }
        cause.changes_key = true;
    }
    if (before) {
        start_row(batch, operation::remove, before, cause);
        if (cause.may_omit) {
            omit_large_values(before, false);
        }
        insert_row(batch);
    }
    if (after) {
        start_row(batch, operation::insert, after, cause);
        insert_row(batch);
    }
}

void ChangeWriter::write_whole(TransactionChanges& batch, char operation, HeapTuple row, Cause cause) {
    make_room();
    const RowHead head(batch.tx, operation, cause);
    insert(batch, pg::prepend_columns(std::as_bytes(std::span(&head, 1)), RowHead::columns, row, row_memory()));
}

void ChangeWriter::write_update(TransactionChanges& batch, const Image& before, const Image& after, Cause cause) {
    if (changed_.empty()) {
        return;
    }
    const bool in_one_row = layout_.old_values_fit && layout_.old_values[changed_.back()] >= 0;
    if (!in_one_row) {
        start_row(batch, operation::before, before, {});
        if (cause.may_omit) {
            omit_large_values(before, false);
        }
        insert_row(batch);
    }
    start_row(batch, operation::update, after, cause);
    const std::span<std::uint8_t> bits = pg::bytes_of(mask_);
    std::fill(bits.begin(), bits.end(), 0);
    for (const int i : changed_) {
        mask::set(bits, i + 1);
        if (in_one_row) {
            row_.values[layout_.old_values[i]] = before.values[i];
            row_.nulls[layout_.old_values[i]] = before.nulls[i];
        }
    }
    row_.values[layout_.mask] = mask_;
    row_.nulls[layout_.mask] = false;
    if (cause.may_omit) {
        omit_large_values(before, true);
    }
    insert_row(batch);
}

void ChangeWriter::start_row(const TransactionChanges& batch, char operation, const Image& image, Cause cause) {
    // Copies, which the compiler can keep in registers.
    const Image row = row_;
    Image next = image;
    std::fill_n(row.nulls, layout_.width, true);
    for (const int position : layout_.values) {
        row.values[position] = *next.values++;
        row.nulls[position] = *next.nulls++;
    }
    const RowHead head(batch.tx, operation, cause);
    row.values[layout_.tx] = Int64GetDatum(head.tx);
    row.values[layout_.sequence] = Int32GetDatum(head.sequence);
    row.values[layout_.operation] = CharGetDatum(head.operation);
    row.values[layout_.flags] = Int16GetDatum(head.flags);
    row.nulls[layout_.tx] = row.nulls[layout_.sequence] = false;
    row.nulls[layout_.operation] = row.nulls[layout_.flags] = false;
}

void ChangeWriter::omit_large_values(const Image& before, bool is_update) {
    const Datum omitted = pg::zeroed_bytea(mask::size_for(static_cast<int>(instance_.columns.size())));
    for (const catalog::StoredColumn& column : instance_.columns) {
        const int i = column.ordinal - 1;
        if (column.length != -1 || column.key_position > 0 || before.nulls[i] ||
            !VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(before.values[i]))) {
            continue;
        }
        const int position = layout_.old_position(i, is_update && mask::test(pg::bytes_of(mask_), column.ordinal));
        if (position >= 0 && !std::exchange(row_.nulls[position], true)) {
            mask::set(pg::bytes_of(omitted), column.ordinal);
            row_.values[layout_.omitted] = omitted;
            row_.nulls[layout_.omitted] = false;
        }
    }
}

// Only between changes: one can take two rows, and a function of the statement may read what has been written.
void ChangeWriter::make_room() {
    if (buffer_ != nullptr) {
        buffer_->flush_if_full();
    }
}

void ChangeWriter::insert_row(TransactionChanges& batch) {
    insert(batch, layout_.packer.pack(row_.values, row_.nulls, row_memory()));
}

void ChangeWriter::insert(TransactionChanges& batch, HeapTuple row) {
    if (buffer_ != nullptr) {
        buffer_->add(instance_.change_table, batch, row);
    } else {
        insert_change(instance_.change_table, batch, row);
    }
}

MemoryContext ChangeWriter::row_memory() const {
    return buffer_ != nullptr ? buffer_->memory() : CurrentMemoryContext;
}

} // namespace cdc::capture
