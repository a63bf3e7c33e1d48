#include "store/schema/key_order.hpp"

#include "store/schema/key.hpp"

namespace cdc::store {

Sql key_part(int32 position) {
    return sql("hdr__key_{position}", {{"position", position}});
}

Sql rows_where(const catalog::Instance& instance, const Sql& query, const Sql& condition) {
    Sql parts;
    for (int32 position = 0; const pg::Column& column : instance.key()) {
        const pg::ColumnType base = column.type.base();
        parts +=
            sql(", {column}{cast} AS {part}", {{"column", Identifier{column.name}},
                                               {"cast", base.type == column.type.type ? Sql() : "::" + base.name()},
                                               {"part", key_part(++position)}});
    }
    return sql("SELECT * FROM (SELECT * {parts} FROM ({query}) r) r WHERE {condition}",
               {{"parts", parts}, {"query", query}, {"condition", condition}});
}

Sql keys_of(const catalog::Instance& instance, Oid table) {
    return sql("SELECT {key} FROM {table}",
               {{"key", column_list(instance.key_names())}, {"table", pg::name_of(table)}});
}

bool has_plain_constants(Oid type) {
    const char kind = get_typtype(type);
    return kind == TYPTYPE_ENUM || (kind == TYPTYPE_BASE && !type_is_array(type));
}

KeyOrder::KeyOrder(const catalog::Instance& instance, Vector<int32> leading)
    : instance_(instance), key_(instance.key_indexes()), positions_(std::move(leading)) {
    for (int32 position = 1; position <= static_cast<int32>(key_.size()); ++position) {
        if (!contains(positions_, position)) {
            positions_.push_back(position);
        }
    }
}

const catalog::StoredColumn& KeyOrder::column(std::size_t part) const {
    return instance_.columns[key_.at(positions_.at(part) - 1)];
}

Strings KeyOrder::names() const {
    Strings names;
    while (names.size() < positions_.size()) {
        names.push_back(column(names.size()).name);
    }
    return names;
}

Sql KeyOrder::parts() const {
    return join_each(positions_, key_part);
}

bool KeyOrder::has_index_on(Oid table) const {
    const pg::OpenRelation opened(table, AccessShareLock);
    Vector<int> places;
    for (const String& name : names()) {
        places.push_back(get_attnum(table, name.c_str()) - 1);
    }
    return !contains(places, -1) && pg::find_index(opened, {places.data(), places.size()}) != InvalidOid;
}

Sql KeyOrder::above(const Strings& key) const {
    return compare(Side::above, key);
}

Sql KeyOrder::up_to(const Strings& key) const {
    return compare(Side::up_to, key);
}

// An index follows a comparison of rows in all its columns, but that has one operator name for them all.
Sql KeyOrder::compare(Side side, const Strings& key) const {
    if (key.empty()) {
        return "true";
    }
    Vector<Sql> values;
    Set<String> operators;
    Sql by_parts;
    for (std::size_t part = key.size(); part-- > 0;) {
        const Oid less = ordering_of(column(part));
        const Oid greater = get_commutator(less);
        const Sql whole = pg::operator_name(side == Side::above ? greater : get_negator(greater));
        const Sql value = Sql(Literal{key[part]}) + "::" + pg::ColumnType{column(part).type.base().type}.name();
        values.insert(values.begin(), value);
        operators.insert(whole.text());
        by_parts = sql(by_parts.empty() ? "{part} {whole} {value}"
                                        : "{part} {loosely} {value} AND ({part} {strictly} {value} OR {rest})",
                       {{"part", key_part(positions_[part])},
                        {"value", value},
                        {"whole", whole},
                        {"loosely", pg::operator_name(get_negator(side == Side::above ? less : greater))},
                        {"strictly", pg::operator_name(side == Side::above ? greater : less)},
                        {"rest", by_parts}});
    }
    return operators.size() > 1
               ? by_parts
               : sql("({parts}) {whole} ({values})",
                     {{"parts", parts()}, {"whole", Sql::trusted(*operators.begin())}, {"values", join(values)}});
}

Strings KeyOrder::key_at(int64 rank, Oid table, const Sql& condition) const {
    const Sql query = sql("SELECT {parts} FROM ({rows}) r ORDER BY {parts} OFFSET {skipped} LIMIT 1",
                          {{"parts", parts()},
                           {"rows", rows_where(instance_, keys_of(instance_, table), condition)},
                           {"skipped", rank - 1}});
    Strings key;
    for (const pg::Row& row : pg::query(query, {}, {.see = pg::See::latest, .as_table_owner = true})) {
        for (std::size_t part = 0; part < positions_.size(); ++part) {
            key.push_back(pg::to_text(column(part).type.base().type, row.datum(static_cast<int>(part))));
        }
    }
    return key;
}

Strings KeyOrder::key_of(const capture::Image& image) const {
    Strings key;
    for (std::size_t part = 0; part < positions_.size(); ++part) {
        key.push_back(pg::to_text(column(part).type.base().type, image.values[column(part).ordinal - 1]));
    }
    return key;
}

capture::Image KeyOrder::image_of(const Strings& key) const {
    const capture::Image image = capture::Image::allocate(instance_.columns.size());
    for (std::size_t part = 0; part < key.size(); ++part) {
        image.values[column(part).ordinal - 1] = pg::from_text(column(part).type.base().type, key[part]);
        image.nulls[column(part).ordinal - 1] = false;
    }
    return image;
}

} // namespace cdc::store
