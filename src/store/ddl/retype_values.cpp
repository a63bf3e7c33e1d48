#include "store/ddl/retype_values.hpp"

#include "capture/change_table.hpp"
#include "pg/error.hpp"
#include "store/schema/misfits.hpp"

namespace cdc::store::retype {
namespace {

using catalog::Instance;
using catalog::StoredColumn;

Sql value_on(Side side, const StoredColumn& column) {
    const std::optional<String> old = capture::old_value_column(column);
    if (side == Side::row || !old) {
        return Identifier{column.name};
    }
    return sql("CASE WHEN {changed} THEN {old} ELSE {new} END",
               {{"changed", is_in_mask(column)}, {"old", Identifier{*old}}, {"new", Identifier{column.name}}});
}

// The inputs; whether there is a value to convert; and whether the other inputs have theirs. An earlier misfit
// stays where it is.
Vector<pg::TypedSql> arguments(const Instance& instance, const Retyping& retyping, Side side) {
    const auto value = [side](const StoredColumn& column) { return value_on(side, column); };
    Vector<pg::TypedSql> list;
    Sql is_complete = "true";
    for (const StoredColumn& input : inputs_of(instance, retyping)) {
        if (!list.empty()) {
            is_complete += Sql(" AND NOT ") + is_misfit(instance, input, value);
        }
        list.push_back({value(input), input.type.type});
    }
    const bool is_needed = side == Side::row || instance.columns[retyping.index].key_position > 0;
    list.push_back({(is_needed ? Sql("true") : any_input_changed(instance, retyping)) + " AND NOT " +
                        is_misfit(instance, instance.columns[retyping.index], value),
                    BOOLOID});
    list.push_back({is_complete, BOOLOID});
    return list;
}

// The converted value, from a row of arguments(). Nothing for a misfit.
std::optional<NullableDatum> new_value(const Retyping& retyping, const pg::Row& arguments) {
    const auto count = static_cast<int>(retyping.conversion.inputs().size());
    const bool has_value = arguments.get<bool>(count);
    if (has_value && arguments.get<bool>(count + 1)) {
        return retyping.conversion(arguments);
    }
    return has_value && !arguments.is_null(0) ? std::nullopt : std::optional(NullableDatum{0, true});
}

// Far into a wide table, a column's old value is only in a row of its own, which an update of other columns lacks.
bool lacks_room_for_old_values(const Instance& instance, const Retyping& retyping) {
    const StoredColumn& column = instance.columns[retyping.index];
    return column.key_position == 0 && !capture::old_value_column(column) &&
           pg::execute(sql("SELECT FROM {changes} WHERE {input} AND NOT {own} LIMIT 1",
                           {{"changes", pg::name_of(instance.change_table)},
                            {"input", any_input_changed(instance, retyping)},
                            {"own", is_in_mask(column)}}),
                       {}, {.see = pg::See::latest}) > 0;
}

void try_all_values(const Instance& instance, Retyping& retyping) {
    const auto count = static_cast<int>(retyping.conversion.inputs().size());
    const auto look_at = [&](const pg::Row& row) {
        const std::optional<NullableDatum> value = new_value(retyping, row);
        retyping.has_misfits = retyping.has_misfits || !value;
        retyping.keeps_originals =
            retyping.keeps_originals || (value && row.get<bool>(count) &&
                                         !retyping.conversion.is_reversible({row.datum(0), row.is_null(0)}, *value));
    };
    for (const ColumnRelation& relation : column_relations_of(instance)) {
        for (const Side side : sides_of(relation)) {
            const Sql list =
                join_each(arguments(instance, retyping, side), [](const pg::TypedSql& a) { return a.value; });
            pg::for_each_row(Sql("SELECT ") + list + " FROM " + pg::name_of(relation.relation), {},
                             {.see = pg::See::latest}, look_at);
        }
    }
}

} // namespace

Vector<Side> sides_of(const ColumnRelation& relation) {
    if (!relation.has_rows || relation.holds_runs) {
        return {};
    }
    return relation.has_old_values ? Vector<Side>{Side::row, Side::before_update} : Vector<Side>{Side::row};
}

Vector<StoredColumn> inputs_of(const Instance& instance, const Retyping& retyping) {
    const Strings names = instance.all_names();
    Vector<StoredColumn> inputs;
    for (const pg::Column& input : retyping.conversion.inputs()) {
        inputs.push_back(instance.columns[std::find(names.begin(), names.end(), input.name) - names.begin()]);
    }
    return inputs;
}

Sql any_input_changed(const Instance& instance, const Retyping& retyping) {
    return Sql("(") + join_each(inputs_of(instance, retyping), is_in_mask, " OR ") + ")";
}

// Most conversions fail on no value, so the first try expects that.
void survey(const Instance& instance, Retyping& retyping) {
    if (retyping.conversion.inputs().size() > 1 && lacks_room_for_old_values(instance, retyping)) {
        retyping.conversion =
            pg::Conversion::unknown(instance.columns[retyping.index].column(), retyping.conversion.type());
    }
    retyping.conversion.catch_errors(false);
    if (pg::attempt([&] { try_all_values(instance, retyping); }) != nullptr) {
        retyping.conversion.catch_errors(true);
        try_all_values(instance, retyping);
    }
}

// There are two tasks for each retyping: the new value, and whether the old value is a misfit.
NullableDatum Converter::operator()(int task, const pg::Row& arguments) const {
    const std::optional<NullableDatum> value = new_value(retypings_[task / 2], arguments);
    return task % 2 == 0 ? value.value_or(NullableDatum{0, true}) : NullableDatum{BoolGetDatum(!value), false};
}

Sql Converter::converted(const Retyping& retyping, Side side) {
    return callback_.call(first_task_of(retyping), retyping.conversion.type().type,
                          arguments(instance_, retyping, side));
}

Sql Converter::misfit(const Retyping& retyping, Side side) {
    const StoredColumn& column = instance_.columns[retyping.index];
    return sql("CASE WHEN {fails} THEN {value} END",
               {{"fails", callback_.call(first_task_of(retyping) + 1, BOOLOID, arguments(instance_, retyping, side))},
                {"value", pg::cast_plainly(value_on(side, column), column.type, pg::lasting_type(column.type))}});
}

} // namespace cdc::store::retype
