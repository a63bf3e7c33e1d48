#include "sink/target/shape.hpp"

#include "catalog/cursor.hpp"
#include "catalog/relations.hpp"
#include "catalog/sink_marks.hpp"
#include "model/dimension/description.hpp"
#include "sink/source/source.hpp"
#include "store/schema/imports.hpp"
#include "store/schema/marks.hpp"

namespace cdc::sink {
namespace {

void describe_store(Shape& shape, ObjectId sink, const catalog::Instance& store) {
    shape.relation = store.current_table;
    for (const catalog::StoredColumn& column : store.columns) {
        shape.columns.push_back(
            {text("{}", column.ordinal), column.column(), TargetType::of(column.type), column.ordinal, column.dropped});
    }
    for (const int index : store.key_indexes()) {
        shape.key.push_back(index);
    }
    shape.history_began = store::history_began(store.id);
    shape.expired_through = catalog::require_cursor(store.id, GetActiveSnapshot()).history_from;
    if (const Lsn forgotten = store::forgotten_through(store.id); forgotten != no_lsn) {
        shape.forgotten_through = forgotten;
    }
    // Restating makes a transform's history begin where its expired part has ended.
    shape.has_lost_rows = shape.expired_through > shape.history_began || shape.forgotten_through != DT_NOBEGIN ||
                          (store.is_derived() && catalog::get_object(store.id).options.has("history_retention"));
    const auto note_last = [&](catalog::SinkMark::Action action, TimestampTz SourceColumn::*last) {
        catalog::read_sink_marks(sink, store.id, action, GetActiveSnapshot(), [&](const catalog::SinkMark& mark) {
            for (const int32 ordinal : mark.ordinals) {
                TimestampTz& time = shape.columns.at(ordinal - 1).*last;
                time = std::max(time, mark.until);
            }
        });
    };
    note_last(catalog::SinkMark::Action::convert, &SourceColumn::converted_at);
    note_last(catalog::SinkMark::Action::relabel, &SourceColumn::relabeled_at);
}

void describe_model(Shape& shape, const catalog::Object& model) {
    shape.relation = catalog::find_relation(model.id, catalog::role::table);
    shape.is_dimension = contains(model::dimension_kinds(), model.kind);
    const Vector<pg::Column> columns = pg::columns_of(shape.relation);
    for (const pg::Column& column : columns) {
        shape.columns.push_back({column.name, column, TargetType::of(column.type)});
    }
    for (const String& name : row_key(model)) {
        shape.key.push_back(pg::find_column(columns, name) - columns.data());
        pg::Column& column = shape.columns.at(shape.key.back()).local;
        column.null_is_value = !column.not_null;
    }
}

} // namespace

Shape::Shape(ObjectId sink, const SourceEntry& source) : entry(source), store(catalog::find_instance(source.id)) {
    if (store) {
        describe_store(*this, sink, *store);
    } else {
        describe_model(*this, catalog::get_object(source.id));
    }
}

Vector<pg::Column> Shape::key_columns() const {
    Vector<pg::Column> parts;
    for (const std::size_t index : key) {
        parts.push_back(columns[index].local);
    }
    return parts;
}

} // namespace cdc::sink
