#include "sink/ship/link.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "sink/ship/printer.hpp"
#include "sink/target/tables.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::sink {
namespace {

constexpr StringView mask_header = "hdr__mask";

Sql local_header(const catalog::Instance& store, Part part, StringView name) {
    if (name == mask_header) {
        return "CASE WHEN hdr__operation IN ('U', 'u') THEN coalesce(hdr__mask, '') END";
    }
    const store::Headers all = part == Part::open ? store::current_headers() : store::prior_headers();
    const store::Header header =
        *std::ranges::find(all, name, [](store::Header each) { return StringView(store::column_name(each)); });
    return store::stored_header(store, part == Part::open ? store.current_table : store.prior_table, header);
}

Vector<TargetHeader> headers_of(const Shape& shape, Part part) {
    return shape.store ? target_headers(part == Part::closed) : Vector<TargetHeader>();
}

} // namespace

Sql time_literal(TimestampTz time) {
    return Sql("timestamptz ") + Literal{pg::to_text(TIMESTAMPTZOID, TimestampTzGetDatum(time))};
}

Link::Link(Connection& connection, const Definition& definition, const Shape& shape, const Layout& layout)
    : connection_(connection), origin_(definition.origin), shape_(shape), layout_(layout),
      own_(layout.origins.at(origin_)), names_(definition.target_schema, shape.entry.table, layout.is_store) {}

Sql Link::local_table(Part part) const {
    return part == Part::open ? Sql("ONLY ") + pg::name_of(shape_.relation) : store::closed_versions(*shape_.store);
}

Sql Link::local_columns(Part part) const {
    Vector<Sql> columns;
    for (const TargetHeader& header : headers_of(shape_, part)) {
        columns.push_back(local_header(*shape_.store, part, header.name) + " AS " + Identifier{header.name});
    }
    for (const SourceColumn& column : shape_.columns) {
        columns.emplace_back(Identifier{column.local.name});
    }
    return join(columns);
}

Sql Link::local_key() const {
    return join_each(shape_.key_columns(), [](const pg::Column& column) { return Sql(Identifier{column.name}); });
}

Sql Link::has_local_key() const {
    const auto is_same = [](const pg::Column& column) {
        return pg::same_value(column, Identifier{column.name}, column_of("hdr__k", column.name));
    };
    return join_each(shape_.key_columns(), is_same, " AND ");
}

// OFFSET keeps the planner to one lookup for each key.
Sql Link::local_rows_of_keys(Part part, const Sql& keys, const Sql& condition) const {
    return sql("SELECT v.* FROM {keys} hdr__k, LATERAL (SELECT {columns} FROM {table} WHERE {same} AND {condition} "
               "OFFSET 0) v",
               {{"keys", keys},
                {"columns", local_columns(part)},
                {"table", local_table(part)},
                {"same", has_local_key()},
                {"condition", condition}});
}

Vector<Part> Link::target_parts() const {
    return layout_.has_history ? Vector<Part>{Part::open, Part::closed} : Vector<Part>{Part::open};
}

Sql Link::is_own() const {
    return Sql("t.hdr__origin = ") + Literal{origin_};
}

Sql Link::has_value(Place place, const Sql& value) const {
    const auto own_part = std::ranges::find(own_.key, place, &KeyPart::place);
    const KeyPart part = own_part == own_.key.end() ? KeyPart{place} : *own_part;
    return key_term(part, target_column(place)) + " = " + key_term(part, value);
}

Vector<Sql> Link::key_types() const {
    Vector<Sql> types;
    for (const KeyPart& part : own_.key) {
        types.push_back(target_type(part.place));
    }
    return types;
}

Sql Link::has_batch_key() const {
    Sql condition = is_own();
    for (std::size_t i = 0; i < own_.key.size(); ++i) {
        condition += " AND " + has_value(own_.key[i].place, batch_column(i));
    }
    return condition;
}

Sql Link::delete_by_key() const {
    return sql("DELETE FROM {table} t USING {batch} WHERE {has_key}",
               {{"table", names_.rows}, {"batch", batch_rows(key_types())}, {"has_key", has_batch_key()}});
}

Strings Link::target_names(Part part) const {
    Strings names{origin_column};
    for (const TargetHeader& header : headers_of(shape_, part)) {
        names.emplace_back(header.name);
    }
    for (std::size_t index = 0; index < shape_.columns.size(); ++index) {
        names.push_back(layout_.column(shipped(index).place).name);
    }
    return names;
}

// With a `part`, the query gives its local_columns().
void Link::read(const Sql& query, pg::QueryOptions options, std::optional<Part> part, FieldVisitor visit) const {
    const pg::Scratch scratch;
    const pg::InContext scope(scratch);
    RowPrinter printer(query, options);
    std::optional<std::size_t> distributed_by;
    if (part) {
        const Strings names = target_names(*part);
        const auto position = [&](StringView name) {
            return std::ranges::find(names, name, &String::view) - names.begin() - 1;
        };
        if (shape_.store) {
            Vector<Place> places;
            for (std::size_t index = 0; index < shape_.columns.size(); ++index) {
                places.push_back(shipped(index).place);
            }
            printer.print_as_mask(position(mask_header), places);
        }
        if (const Place by = layout_.placement.distributed_by; by != 0 && contains(names, layout_.column(by).name)) {
            distributed_by = position(layout_.column(by).name);
        }
    }
    printer.for_each_row([&](Fields fields) {
        if (distributed_by && fields[*distributed_by] == nullptr) {
            pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     text("Citus cannot place a row of \"{}\" whose \"{}\" is NULL", shape_.entry.table,
                          layout_.column(layout_.placement.distributed_by).name),
                     {.hint = "Replace the sink with another distribute_by."});
        }
        visit(fields);
    });
}

int64 Link::copy(Part part, const Sql& query, pg::QueryOptions options) const {
    const Sql statement = sql("COPY {table} ({columns}) FROM STDIN",
                              {{"table", target_table(part)}, {"columns", column_list(target_names(part))}});
    return copy_rows(connection_, statement, origin_, [&](FieldVisitor visit) { read(query, options, part, visit); });
}

int64 Link::send(const Vector<Sql>& statements, const Sql& query, pg::QueryOptions options) const {
    return send_batches(connection_, statements, [&](FieldVisitor visit) { read(query, options, {}, visit); });
}

// A row whose distribution column is no part of its key may move to another shard.
bool Link::can_upsert() const {
    return layout_.has_primary_key && layout_.key == own_.key && layout_.unique_columns().size() == own_.key.size() + 1;
}

// Citus routes each row of this to its shard, whereas it sends the keys of a DELETE to all.
Sql Link::upsert() const {
    Vector<Sql> types;
    Strings all;
    for (const TargetHeader& header : headers_of(shape_, Part::open)) {
        types.push_back(Sql::trusted(header.type));
        all.emplace_back(header.name);
    }
    for (std::size_t index = 0; index < shape_.columns.size(); ++index) {
        types.push_back(target_type(shipped(index).place));
    }
    const Strings unique = layout_.unique_columns();
    Vector<Sql> assignments;
    const Strings columns = layout_.names(layout_.places());
    all.insert(all.end(), columns.begin(), columns.end());
    for (const String& name : all) {
        // Equal keys may be spelled differently, as 1.0 and 1.00 are. Citus allows no such update.
        if (!contains(unique, name) || (layout_.placement == Placement{} && name != origin_column)) {
            assignments.push_back(Sql(Identifier{name}) + " = " + column_of("excluded", name));
        }
    }
    return sql("INSERT INTO {table} ({columns}) SELECT {origin}, r.* FROM {batch} ON CONFLICT ({key}) DO {action}",
               {{"table", names_.rows},
                {"columns", column_list(target_names(Part::open))},
                {"origin", Literal{origin_}},
                {"batch", batch_rows(types)},
                {"key", column_list(unique)},
                {"action", assignments.empty() ? Sql("NOTHING") : "UPDATE SET " + join(assignments)}});
}

int64 Link::write(const Sql& query, pg::QueryOptions options) const {
    if (can_upsert()) {
        return send_batches(connection_, {upsert()},
                            [&](FieldVisitor visit) { read(query, options, Part::open, visit); });
    }
    send({delete_by_key()}, "SELECT " + local_key() + " FROM (" + query + ") v", options);
    return copy(Part::open, query, options);
}

} // namespace cdc::sink
