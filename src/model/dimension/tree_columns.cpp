#include "model/dimension/tree_columns.hpp"

#include "core/names.hpp"
#include "core/sort_key.hpp"
#include "pg/error.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "utils/array.h"
}

namespace cdc::model {
namespace {

Cell array_cell(Cells elements, Oid type) {
    Vector<Datum> values;
    Vector<bool> nulls;
    for (const Cell element : elements) {
        values.push_back(element.value);
        nulls.push_back(element.isnull);
    }
    int16 length = 0;
    bool by_value = false;
    char alignment = 0;
    get_typlenbyvalalign(type, &length, &by_value, &alignment);
    int size = static_cast<int>(values.size());
    int first = 1;
    return {PointerGetDatum(
                construct_md_array(values.data(), nulls.data(), 1, &size, &first, type, length, by_value, alignment)),
            false};
}

// A NULL array has no elements.
Cells elements_of(Cell array) {
    if (array.isnull) {
        return {};
    }
    ArrayIterator each = array_create_iterator(DatumGetArrayTypeP(array.value), 0, nullptr);
    Vector<Cell> found;
    for (Cell element{}; array_iterate(each, &element.value, &element.isnull);) {
        found.push_back(element);
    }
    const Cells elements = make_cells(found.size());
    std::copy(found.begin(), found.end(), elements.begin());
    return elements;
}

// Values of any type share one text array. Dates sort rightly as they print.
Cell sort_key_of(const Field& field, Cell value) {
    if (value.isnull) {
        return value;
    }
    constexpr auto numbers = std::to_array<Oid>({INT2OID, INT4OID, INT8OID, NUMERICOID, FLOAT4OID, FLOAT8OID});
    String printed = pg::to_text(field.type.type, value.value);
    if (field.type.type == FLOAT4OID || field.type.type == FLOAT8OID) {
        printed = pg::to_text(NUMERICOID, pg::from_text(NUMERICOID, printed));
    }
    return {pg::Value(contains(numbers, field.type.type) ? decimal_sort_key(printed) : printed).datum, false};
}

std::optional<int> sign_of(Cell symbol) {
    String written = symbol.isnull ? String() : pg::from_datum<String>(symbol.value);
    written.erase(std::remove(written.begin(), written.end(), ' '), written.end());
    if (written.empty() || written == "+") {
        return 1;
    }
    return written == "-" ? std::optional(-1) : (written == "~" ? std::optional(0) : std::nullopt);
}

const ErrorData* fill_signs(const TreeTimelines& timelines, const Lineage& lineage, Cells others) {
    const Cells signs = make_cells(lineage.size());
    int sign = 1;
    for (std::size_t i = 0; i < lineage.size(); ++i) {
        signs[lineage.size() - 1 - i] = {Int16GetDatum(static_cast<int16>(sign)), false};
        const Cell symbol = timelines.value(*lineage[i], tree_value::sign);
        const std::optional<int> own = sign_of(symbol);
        if (!own) {
            return data_error(ERRCODE_INVALID_PARAMETER_VALUE,
                              text("the operator of member {} is \"{}\", not +, - or ~",
                                   pg::to_text(timelines.member().type.type, lineage[i]->values.front().value),
                                   pg::from_datum<String>(symbol.value)));
        }
        sign *= *own;
    }
    others[signs_column] = array_cell(signs, INT2OID);
    others[sign_column] = {Int16GetDatum(static_cast<int16>(sign)), false};
    return nullptr;
}

void cut_order_below(const TreeTimelines& timelines, Cell ancestor, Cell& tree_order) {
    const Cells order = elements_of(tree_order);
    const Field part("", {TEXTOID});
    const Cell key = sort_key_of(timelines.member(), ancestor);
    const std::size_t per_level = timelines.field(tree_value::sort_order) != nullptr ? 2 : 1;
    for (std::size_t end = per_level; end < order.size(); end += per_level) {
        if (part.same(order[end - 1], key)) {
            tree_order = array_cell(order.subspan(end), TEXTOID);
        }
    }
}

void clear_sort_order(const TreeTimelines& timelines, Cell member, Cell& tree_order) {
    const Cells order = elements_of(tree_order);
    const Field part("", {TEXTOID});
    const Cell key = sort_key_of(timelines.member(), member);
    for (std::size_t i = 1; i < order.size(); i += 2) {
        if (part.same(order[i], key)) {
            order[i - 1] = {0, true};
            tree_order = array_cell(order, TEXTOID);
        }
    }
}

// Makes a version's columns what they would be if an ancestor had never been.
void cut_below(const TreeTimelines& timelines, Cell ancestor, Cells levels, Cells others) {
    const Cells path = elements_of(others[path_column]);
    const auto found =
        std::find_if(path.begin(), path.end(), [&](Cell each) { return timelines.same_member(each, ancestor); });
    const auto gone = static_cast<std::size_t>(found - path.begin()) + 1;
    if (gone >= path.size()) {
        return;
    }
    std::fill(std::shift_left(levels.begin(), levels.end(), static_cast<std::ptrdiff_t>(gone)), levels.end(),
              Cell{0, true});
    others[depth_column] = {Int32GetDatum(static_cast<int32>(path.size() - gone)), false};
    others[path_column] = array_cell(path.subspan(gone), timelines.member().type.type);
    const Cells signs = timelines.field(tree_value::sign) != nullptr ? elements_of(others[signs_column]) : Cells();
    if (signs.size() == path.size()) {
        others[signs_column] = array_cell(signs.subspan(gone), INT2OID);
        others[sign_column] = signs[gone - 1];
    }
}

} // namespace

Vector<StarHierarchy> trees_of(const Definition& definition) {
    const Input& input = definition.inputs.front();
    const bool has_operators = input.find_value(tree_value::sign) != nullptr;
    Vector<StarHierarchy> trees;
    for (const auto& [name, depth] : definition.state.tree_depths) {
        const auto column = [&, &tree = name](const String& plain) {
            return input.find_value(tree_value::tree) == nullptr ? plain
                                                                 : generated_name("", tree, String("_") + plain);
        };
        trees.push_back(
            {name,
             {},
             TreeColumns{column("path"), column("depth"), column("is_leaf"), column("tree_order"),
                         has_operators ? column("signs") : String(), has_operators ? column("sign") : String()}});
        for (int level = 1; level <= depth; ++level) {
            trees.back().levels.push_back(column(text("level_{}", level)));
        }
    }
    return trees;
}

Vector<Attribute> tree_attributes(const StarHierarchy& tree, const TreeTimelines& timelines) {
    const pg::ColumnType& member = timelines.member().type;
    Vector<Attribute> attributes;
    for (const String& level : tree.levels) {
        attributes.push_back({{level, timelines.field(tree_value::label)->type}});
    }
    attributes.push_back({{tree.tree->depth, {INT4OID}}});
    attributes.push_back({{tree.tree->is_leaf, {BOOLOID}}, Scd::other});
    attributes.push_back({{tree.tree->path, {get_array_type(member.type), -1, member.collation}}});
    attributes.push_back({{tree.tree->tree_order, {TEXTARRAYOID, -1, C_COLLATION_OID}}, Scd::other});
    if (!tree.tree->sign.empty()) {
        attributes.push_back({{tree.tree->signs, {INT2ARRAYOID}}});
        attributes.push_back({{tree.tree->sign, {INT2OID}}, Scd::type2, true});
    }
    return attributes;
}

const ErrorData* fill_tree_columns(const TreeTimelines& timelines, const Lineage& lineage, Cells levels, Cells others) {
    const Field* sort_order = timelines.field(tree_value::sort_order);
    Vector<Cell> path;
    Vector<Cell> order;
    for (auto row = lineage.rbegin(); row != lineage.rend(); ++row) {
        levels[path.size()] = timelines.value(**row, tree_value::label);
        path.push_back((*row)->values.front());
        if (sort_order != nullptr) {
            order.push_back(sort_key_of(*sort_order, timelines.value(**row, tree_value::sort_order)));
        }
        order.push_back(sort_key_of(timelines.member(), path.back()));
    }
    others[depth_column] = {Int32GetDatum(static_cast<int32>(path.size())), false};
    others[path_column] = array_cell({path.data(), path.size()}, timelines.member().type.type);
    others[tree_order_column] = array_cell({order.data(), order.size()}, TEXTOID);
    return timelines.field(tree_value::sign) == nullptr ? nullptr : fill_signs(timelines, lineage, others);
}

void erase_places(const TreeTimelines& timelines, KeyCache<Vector<TreeTimelines::ForgottenPlace>>& places,
                  TimestampTz from, TimestampTz to, Cells levels, Cells others) {
    const Cells path = elements_of(others[path_column]);
    Vector<Cell> gone;
    for (std::size_t level = 0; level < path.size(); ++level) {
        const Cells member = path.subspan(level, 1);
        for (const auto& place : places.has(member) ? places[member] : Vector<TreeTimelines::ForgottenPlace>()) {
            if (place.from < to && place.to > from && place.has_label) {
                levels[level] = {0, true};
            }
            if (place.from < to && place.to > from && place.is_gone) {
                gone.push_back(member.front());
            } else if (place.from < to && place.to > from && place.has_parent && level > 0) {
                gone.push_back(path[level - 1]);
            }
        }
    }
    for (const Cell ancestor : gone) {
        cut_below(timelines, ancestor, levels, others);
    }
}

void erase_from_order(const TreeTimelines& timelines, KeyCache<Vector<TreeTimelines::ForgottenPlace>>& places,
                      Cells last_place, TimestampTz from, TimestampTz to, Cells others) {
    const Cells path = elements_of(last_place[path_column]);
    for (Cell& member : path) {
        for (const auto& place :
             places.has({&member, 1}) ? places[{&member, 1}] : Vector<TreeTimelines::ForgottenPlace>()) {
            if (place.from < to && place.to > from && place.is_gone) {
                cut_order_below(timelines, member, others[tree_order_column]);
            } else if (place.from < to && place.to > from && place.has_parent && &member != path.data()) {
                cut_order_below(timelines, *std::prev(&member), others[tree_order_column]);
            }
            if (place.from < to && place.to > from && !place.is_gone && place.has_sort_order) {
                clear_sort_order(timelines, member, others[tree_order_column]);
            }
        }
    }
}

} // namespace cdc::model
