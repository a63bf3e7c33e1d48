#include "model/input/keying.hpp"

#include "model/base/conversion.hpp"

namespace cdc::model {

Keying::Keying(const Strings& names, const Vector<Projection*>& inputs, Sameness sameness, const WantedTypes& wanted,
               const WantedTypes& kept) {
    for (std::size_t i = 0; i < names.size(); ++i) {
        Vector<pg::ColumnType> types;
        for (const Projection* input : inputs) {
            types.push_back(input->source().column(input->input().key.at(i)).type);
        }
        if (const auto old = kept.find(names[i]); old != kept.end()) {
            types.push_back(old->second);
        }
        if (const std::optional<pg::ColumnType> old = inputs.front()->kept_key_type(names[i])) {
            types.push_back(*old);
        }
        KeyColumn& column = columns.emplace_back(key_column(names[i], types, sameness));
        if (const auto stored = wanted.find(names[i]); stored != wanted.end()) {
            column.stored_type = stored->second;
        }
        group.push_back(i);
        stored_key.push_back({column.stored_field(), if_exact(part(i), column.field.type, column.stored_type)});
        values.push_back({column.stored_field(), raw(i)});
    }
}

// A nondeterministic collation that isn't the key's would win over the default one.
Sql Keying::own_value(const Projection& input, std::size_t column, const Sql& alias) const {
    const pg::Column& own = input.source().column(input.input().key[column]);
    const bool is_recollated =
        is_loosely_collated(own.type) && own.type.collation != columns[column].field.type.collation;
    return sql(is_recollated ? R"(({value} COLLATE "default"))" : "{value}", {{"value", column_of(alias, own.name)}});
}

Fields Keying::group_fields() const {
    Fields fields;
    for (const std::size_t column : group) {
        fields.push_back(columns[column].normal_field());
    }
    return fields;
}

Sql Keying::parts() const {
    return join_each(group, part);
}

// Inputs whose collations differ meet in the default one.
Sql Keying::raw_list(const Projection& input) const {
    Vector<Sql> list;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        list.push_back(
            sql("{value}::{type} AS hdr__c{n}",
                {{"value", own_value(input, i, "s")}, {"type", columns[i].field.type.declaration()}, {"n", i + 1}}));
    }
    return join(list);
}

Sql Keying::part_list(const Projection& input) const {
    return join_each(
        group, [&](std::size_t i) { return columns[i].normal(own_value(input, i, "s")) + " AS " + part_name(i); });
}

Sql Keying::is_keyless(const Projection& input) const {
    Vector<Sql> required;
    Vector<Sql> all;
    for (const std::size_t i : group) {
        const KeyColumn& column = columns[i];
        const String& name = input.input().key[i];
        const bool is_given = (contains(input.source().row_key, name) || contains(input.source().key, name)) &&
                              !input.source().column(name).null_is_value;
        all.push_back(if_exact(column.normal(own_value(input, i, "s")), column.field.type, column.stored_type));
        if (!column.may_be_null && (!is_given || column.sameness == Sameness::folded_text ||
                                    may_round(column.field.type, column.stored_type))) {
            required.push_back(all.back());
        }
    }
    if (needs_a_part &&
        std::all_of(group.begin(), group.end(), [&](std::size_t i) { return columns[i].may_be_null; })) {
        return sql("num_nonnulls({parts}) = 0", {{"parts", join(all)}});
    }
    return required.empty() ? Sql() : sql("num_nulls({parts}) > 0", {{"parts", join(required)}});
}

bool Keying::covers_row_key(const Projection& input) const {
    Strings names;
    for (const std::size_t column : group) {
        names.push_back(input.input().key[column]);
    }
    return includes(names, input.source().row_key);
}

// A row that is respelled stays one row, and changes its key where keys are told apart by their text.
bool Keying::is_row_key(const Projection& input) const {
    const auto splits_rows = [&](std::size_t i) {
        return !columns[i].has_many_spellings && has_many_spellings(input.source().column(input.input().key[i]).type);
    };
    return covers_row_key(input) && group.size() == input.source().row_key.size() &&
           std::none_of(group.begin(), group.end(), splits_rows);
}

// Where the source's key is among the columns, its index finds the row, and the other columns only have to agree.
Vector<std::size_t> Keying::indexed(const Projection& input) const {
    if (!covers_row_key(input)) {
        return group;
    }
    Vector<std::size_t> found;
    for (const String& name : input.source().row_key) {
        found.push_back(
            *std::find_if(group.begin(), group.end(), [&](std::size_t i) { return input.input().key[i] == name; }));
    }
    return found;
}

// Whether the source's column can be compared as it is.
bool Keying::is_plain(const Projection& input, std::size_t column) const {
    const KeyColumn& key = columns[column];
    const pg::Column& own = input.source().column(input.input().key[column]);
    const bool is_nullable = key.may_be_null && (own.null_is_value || !contains(input.source().row_key, own.name));
    return !is_nullable && key.is_plain_in(own.type);
}

// Arrays are equal where their elements are both NULL, and can be indexed.
Sql Keying::term(const Projection& input, std::size_t column, const Sql& alias) const {
    Sql own = own_value(input, column, alias);
    if (is_plain(input, column)) {
        return own;
    }
    return sql(columns[column].may_be_null ? "(ARRAY[{value}])" : "({value})",
               {{"value", columns[column].normal(own)}});
}

Sql Keying::matches(const Projection& input) const {
    const auto match = [&](std::size_t i) {
        if (columns[i].may_be_null && !is_plain(input, i)) {
            const pg::Column compared{.name = {}, .type = columns[i].normal_field().type, .null_is_value = true};
            return pg::same_value(compared, columns[i].normal(own_value(input, i, "s")), part(i));
        }
        return term(input, i, "s") + " " + pg::equality_operator(columns[i].normal_field().type.type) + " " + part(i);
    };
    return join_each(group, match, " AND ");
}

KnownValues Keying::known_values(const Projection& input) const {
    KnownValues known;
    for (const std::size_t i : group) {
        if (is_plain(input, i)) {
            known.emplace(input.input().key[i], part(i));
        }
    }
    return known;
}

void Keying::index(const Projection& input) const {
    const Vector<std::size_t> chosen = indexed(input);
    Strings names;
    for (const std::size_t column : chosen) {
        names.push_back(input.input().key[column]);
    }
    const bool all_plain = std::all_of(chosen.begin(), chosen.end(), [&](std::size_t i) { return is_plain(input, i); });
    input.source().index(names,
                         all_plain ? Sql() : join_each(chosen, [&](std::size_t i) { return term(input, i, {}); }));
}

} // namespace cdc::model
