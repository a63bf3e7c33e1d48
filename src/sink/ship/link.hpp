// A source together with its tables in the target: the queries that read its rows here, and the statements that write
// them there.
#pragma once

#include "sink/target/row_senders.hpp"
#include "sink/target/layout.hpp"
#include "sink/target/shape.hpp"

namespace cdc::sink {

// Which of a source's tables is meant. A model has only the first.
enum class Part { open, closed };

class Link {
public:
    // The layout has the shape's columns.
    Link(Connection& connection, const Definition& definition, const Shape& shape, const Layout& layout);

    Connection& connection() const { return connection_; }
    const Shape& shape() const { return shape_; }
    const Layout& layout() const { return layout_; }
    const OriginColumn& shipped(std::size_t index) const { return own_.columns.at(shape_.columns[index].id); }

    // Null for a column that a layout from before the shape lacks.
    const OriginColumn* find_shipped(std::size_t index) const {
        return own_.columns.contains(shape_.columns.at(index).id) ? &shipped(index) : nullptr;
    }

    // Here. The current user owns the source, and a query reads by the active snapshot.

    // For a FROM clause, and the SELECT list that write() and copy() expect of it.
    Sql local_table(Part part) const;
    Sql local_columns(Part part) const;
    Sql local_key() const;

    // Whether a row has the key of the row hdr__k.
    Sql has_local_key() const;

    // The local_columns() of the rows whose keys are in a table that has the key's columns.
    Sql local_rows_of_keys(Part part, const Sql& keys, const Sql& condition = "true") const;

    // There, where the table is called `t`.

    Sql target_table(Part part) const { return part == Part::open ? names_.rows : names_.prior; }
    Sql target_column(Place place) const { return column_of("t", layout_.column(place).name); }
    Sql target_type(Place place) const { return layout_.column(place).type.bare_name(); }
    Vector<Sql> key_types() const;
    Vector<Part> target_parts() const;
    Sql is_own() const;

    // Whether a row has the key that a batch's row begins with.
    Sql has_batch_key() const;
    Sql has_value(Place place, const Sql& value) const;

    // These take a query for local_columns(), and return the number of its rows. copy() adds them; write() also
    // replaces the open rows with their keys.
    int64 copy(Part part, const Sql& query, pg::QueryOptions options) const;
    int64 write(const Sql& query, pg::QueryOptions options) const;

    // Runs statements there for each batch of the rows of a query here.
    int64 send(const Vector<Sql>& statements, const Sql& query, pg::QueryOptions options) const;

    Sql delete_by_key() const;

private:
    Strings target_names(Part part) const;
    bool can_upsert() const;
    Sql upsert() const;
    void read(const Sql& query, pg::QueryOptions options, std::optional<Part> part, FieldVisitor visit) const;

    Connection& connection_;
    const String& origin_;
    const Shape& shape_;
    const Layout& layout_;
    const OriginLayout& own_;
    TargetNames names_;
};

Sql time_literal(TimestampTz time);

} // namespace cdc::sink
