#include "model/input/projection.hpp"

#include "model/base/timed_columns.hpp"
#include "model/base/column_uses.hpp"
#include "model/base/kept_versions.hpp"
#include "model/base/stored_expression.hpp"
#include "pg/error.hpp"
#include "pg/conversion.hpp"
#include "model/base/foreign_code.hpp"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace cdc::model {
namespace {

pg::Expression assigned(const pg::Expression& expression, const pg::ColumnType& type, const String& written) {
    const std::optional<pg::Expression> converted = expression.assigned_to(type);
    if (!converted) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH,
                 text("\"{}\" is of type {}, where {} is needed", written,
                      format_type_be(expression.type().base().type), format_type_be(type.type)),
                 {.hint = "Write an expression that converts it."});
    }
    remove_foreign_code(*converted, written);
    return *converted;
}

} // namespace

Projection::Projection(const catalog::Object& model, const Definition& definition, const Input& input,
                       const WantedTypes& wanted)
    : model_(model), definition_(definition), input_(input), source_(&origin_of(dependency(model, input.source()))),
      starts_(input.tables.size()), converted_until_(definition_.state.converted_until.value_or(DT_NOBEGIN)) {
    for (const Reading& table : input.tables) {
        add_table(table);
    }
    // A business key that includes the source's row key keeps that key's stand-ins; see store/schema/stand_ins.hpp.
    const Strings own_key = includes(input.key, source_->row_key) ? source_->row_key : Strings();
    for (String& column : input_.key) {
        if (source_->erased.contains(column)) {
            erased_in_key_.insert(
                erasure_flag(pg::find_column(scope_.tables().front().columns, column)->position).value());
        }
        if (const auto until = source_->unknown_until.find(column); until != source_->unknown_until.end()) {
            unknown_until_ = std::max(unknown_until_, until->second);
        }
        if (const auto found = source_->readable.find(column);
            found != source_->readable.end() && !contains(own_key, column)) {
            column = found->second;
        }
    }
    for (const Mapping& mapping : input.values) {
        add_value(mapping, wanted);
    }
    if (!input.filter.empty()) {
        filter_ = compile(input.filter, read(input.filter, true), {BOOLOID}, true);
    }
    require_own_code();
    order_lookups();
    can_fail_ = !lookups_.empty() || filter_.expression != nullptr;
    for (Value& value : values_) {
        can_fail_ = can_fail_ || value.expression != nullptr;
        value.field = value.expression != nullptr ? 0 : positions_.index_of(positions_.find(*value.positions.begin()));
    }
    for (const pg::Column& column : scope_.tables().front().columns) {
        if (positions_.contains(column.position)) {
            source_fields_.emplace_back(column.name, column.type);
        }
    }
    row_.resize(source_fields_.size());
    evaluator_.emplace(scope_);
}

void Projection::add_table(const Reading& table) {
    const Origin* origin =
        origins_.emplace_back(origins_.empty() ? source_ : &origin_of(dependency(model_, table.source)));
    origin->require_kept(table.ordinals);
    Vector<pg::Column> columns = with_timed_columns(origin->columns, input_, table);
    columns.insert(columns.end(), origin->extra_columns.begin(), origin->extra_columns.end());
    scope_.add(table.alias, origin->name, std::move(columns));
    if (origins_.size() == 1) {
        return;
    }
    Set<int> compared;
    lookups_.emplace_back(*origin, scope_, table.condition, table.is_as_of, compared);
    lookup_positions_.push_back(compared);
    if (table.is_as_of ||
        std::ranges::any_of(compared, [&](int position) { return past_tables_.contains(scope_.table_at(position)); })) {
        past_tables_.insert(lookups_.size());
    }
    Misfits& earlier = lookup_misfits_.emplace_back();
    for (const auto& [column, readable] : misfits_among(compared)) {
        needs_converted_values_ = true;
        if (scope_.table_at(column) < lookups_.size()) {
            earlier.emplace_back(column, readable);
            positions_.insert(readable);
        }
    }
    Set<int> joined_by = compared;
    joined_by.erase(joined_by.lower_bound(scope_.tables().back().columns.front().position), joined_by.end());
    lookup_doubts_.push_back(doubts_about(joined_by));
    positions_.merge(compared);
}

bool Projection::reads_past(const Value& value) const {
    return std::ranges::any_of(value.positions,
                               [&](int position) { return past_tables_.contains(scope_.table_at(position)); });
}

bool Projection::past_lookups_can_omit_rows() const {
    return reads_past(filter_) || std::ranges::any_of(values_, [&](const Value& value) {
               return !value.doubts.flags.empty() && !can_be_blank(fields_[&value - values_.data()].name) &&
                      reads_past(value);
           });
}

void Projection::order_lookups() {
    lookup_order_.resize(lookups_.size());
    std::iota(lookup_order_.begin(), lookup_order_.end(), 0);
    const Mapping* time = input_.find_value(event_time_value);
    if (!has_past_lookups() || time == nullptr) {
        return;
    }
    event_time_ = time - input_.values.data();
    Set<int> needed = values_[*event_time_].positions;
    Vector<std::size_t> first;
    for (std::size_t table = lookups_.size(); table > 0; --table) {
        if (std::ranges::none_of(needed, [&](int position) { return scope_.table_at(position) == table; })) {
            continue;
        }
        if (lookups_[table - 1].is_as_of()) {
            pg::fail(ERRCODE_INVALID_OBJECT_DEFINITION,
                     text("event_time depends on lookup \"{}\", which is AS OF event_time", input_.tables[table].alias),
                     {.hint = "Take the time from the source, or from a lookup without AS OF."});
        }
        needed.insert(lookup_positions_[table - 1].begin(), lookup_positions_[table - 1].end());
        first.insert(first.begin(), table - 1);
    }
    lookup_order_ = first;
    for (std::size_t lookup = 0; lookup < lookups_.size(); ++lookup) {
        if (!contains(first, lookup)) {
            lookup_order_.push_back(lookup);
        }
    }
}

std::optional<int> Projection::extra_position(int position, Map<String, String> Origin::*kind) const {
    const std::size_t table = scope_.table_at(position);
    const Map<String, String>& names = origins_[table]->*kind;
    const auto found = names.find(scope_.column_at(position).name);
    return found == names.end()
               ? std::nullopt
               : std::optional(pg::find_column(scope_.tables()[table].columns, found->second)->position);
}

Projection::Misfits Projection::misfits_among(const Set<int>& positions) const {
    Misfits misfits;
    for (const int position : positions) {
        if (const std::optional<int> readable = extra_position(position, &Origin::readable)) {
            misfits.emplace_back(position, *readable);
        }
    }
    return misfits;
}

std::optional<int> Projection::erasure_flag(int position) {
    const std::optional<int> flag = extra_position(position, &Origin::erased);
    if (flag) {
        erased_.insert(*flag);
        positions_.insert(*flag);
    }
    return flag;
}

Projection::Doubts Projection::doubts_about(const Set<int>& positions) {
    Doubts doubts;
    for (const int position : positions) {
        const std::size_t table = scope_.table_at(position);
        if (const std::optional<int> flag = extra_position(position, &Origin::unknown)) {
            doubts.flags.insert(*flag);
            doubts.until = std::max(doubts.until, origins_[table]->unknown_until.at(scope_.column_at(position).name));
        }
        if (const std::optional<int> flag = erasure_flag(position)) {
            doubts.flags.insert(*flag);
        }
        if (table > 0) {
            const Doubts& of_row = lookup_doubts_[table - 1];
            doubts.flags.insert(of_row.flags.begin(), of_row.flags.end());
            doubts.until = std::max(doubts.until, of_row.until);
        }
    }
    positions_.insert(doubts.flags.begin(), doubts.flags.end());
    unknown_until_ = std::max(unknown_until_, doubts.until);
    return doubts;
}

TimestampTz Projection::kept_until() const {
    return unknown_until_ == DT_NOBEGIN ? DT_NOBEGIN : definition_.state.known_until.value_or(DT_NOBEGIN);
}

String Projection::on_readable_columns(const String& written) const {
    String renamed = written;
    for (std::size_t table = 0; table < origins_.size(); ++table) {
        for (const auto& [column, readable] : origins_[table]->readable) {
            renamed = pg::rename_column(renamed, input_.tables[table].alias, column, readable);
        }
    }
    return renamed;
}

// An expression that names a label which is gone fits only the readable column.
pg::Expression Projection::read(const String& written, bool is_condition) const {
    if (const String other = on_readable_columns(written);
        other != written && !try_stored(written, scope_, is_condition)) {
        if (const std::optional<pg::Expression> expression = try_stored(other, scope_, is_condition)) {
            return *expression;
        }
    }
    return read_stored(written, scope_, is_condition);
}

// A cast through text doesn't count as immutable, though under the pinned formats it is.
Projection::Value Projection::compile(const String& written, const pg::Expression& expression,
                                      const pg::ColumnType& type, bool is_condition) {
    const auto prepare = [&](const pg::Expression& each) {
        ExprState* state = pg::Evaluator::prepare(each, written);
        return each.type().base().type == type.type
                   ? state
                   : ExecInitExpr(expression_planner(pg::cast_plainly(each, type).tree), nullptr);
    };
    Value value{.positions = expression.positions(), .misfits = misfits_among(expression.positions())};
    value.doubts = doubts_about(value.positions);
    const std::optional<int> position = expression.position();
    if (is_condition || !position || scope_.table_at(*position) != 0 || !value.misfits.empty() ||
        expression.type().type != type.type) {
        value.expression = prepare(expression);
    }
    for (const auto& [column, readable] : value.misfits) {
        value.positions.insert(readable);
    }
    if (!value.misfits.empty()) {
        const std::optional<pg::Expression> other = try_stored(on_readable_columns(written), scope_, is_condition);
        if (other && pg::type_for_both(other->type(), type).type == type.type) {
            pg::attempt([&] { value.for_misfits = prepare(*other); });
        }
        needs_converted_values_ = needs_converted_values_ || value.for_misfits == nullptr;
    }
    positions_.insert(value.positions.begin(), value.positions.end());
    return value;
}

// A copy of a column takes its misfits along, except in a fact, which has only the rows that are there now.
void Projection::add_value(const Mapping& mapping, const WantedTypes& wanted) {
    pg::Expression expression = read(mapping.expression, false);
    const auto fixed = wanted.find(mapping.name);
    if (const std::optional<int> position = expression.position(); position && model_.kind != "fact") {
        if (const std::optional<int> changed = extra_position(*position, &Origin::original_changed);
            changed && mapping.is_attribute() && definition_.settings.is_versioned(mapping.name)) {
            originals_changed_.push_back(*changed);
            positions_.insert(*changed);
        }
        if (fixed == wanted.end() && extra_position(*position, &Origin::readable)) {
            expression = read(on_readable_columns(mapping.expression), false);
        }
    }
    pg::ColumnType type = expression.type().base();
    if (fixed != wanted.end()) {
        if (fixed->second.type != TEXTOID || pg::is_built_in(type.type)) {
            expression = assigned(expression, fixed->second, mapping.expression);
        }
        type = fixed->second;
    } else if (const std::optional<pg::ColumnType> kept = kept_type(definition_, mapping.name)) {
        type = pg::type_for_both(*kept, type);
    }
    fields_.emplace_back(mapping.name, type);
    values_.push_back(compile(mapping.expression, expression, type, false));
}

void Projection::require_own_code() const {
    for (const String& column : input_.key) {
        model::require_own_code(source_->column(column), Handling::keyed);
    }
    for (const int position : positions_) {
        model::require_own_code(scope_.column_at(position), Handling::copied);
    }
    for (const Field& field : model_.kind == "dimension" || model_.kind == "fact" ? Fields() : fields_) {
        model::require_own_code({.name = field.name, .type = field.type}, Handling::printed);
    }
}

Strings Projection::source_columns_behind(const Strings& value_names) const {
    Set<int> read = filter_.positions;
    for (std::size_t i = 0; i < values_.size(); ++i) {
        if (contains(value_names, fields_[i].name)) {
            read.merge(Set<int>(values_[i].positions));
        }
    }
    if (!read.empty() && scope_.table_at(*read.rbegin()) != 0) {
        return names_of(source_fields_);
    }
    Strings names;
    for (const int position : read) {
        names.push_back(scope_.column_at(position).name);
    }
    return names;
}

Strings Projection::columns_read_in(std::size_t table) const {
    Strings names;
    for (const pg::Column& column : scope_.tables()[table].columns) {
        if (positions_.contains(column.position)) {
            names.push_back(column.name);
        }
    }
    return names;
}

std::optional<pg::ColumnType> Projection::kept_key_type(const String& name) const {
    return kept_type(definition_, name);
}

bool Projection::is_keyed_by(const Strings& columns) const {
    return std::ranges::any_of(columns, [&](const String& column) {
        const auto readable = source_->readable.find(column);
        return contains(input_.key, readable == source_->readable.end() ? column : readable->second);
    });
}

Strings Projection::values_erased_in(std::size_t table, const ErasedValues& erased) const {
    Strings names = values_reading(input_, table, erased.columns);
    const Strings former = former_values(state(), input_.tables[table].source, erased.ordinals);
    names.insert(names.end(), former.begin(), former.end());
    return names;
}

// An erasure changes no other key's rows, so it must not look like a new type.
Strings Projection::read_types() const {
    Strings types;
    for (const auto& table : scope_.tables()) {
        for (const pg::Column& column : table.columns) {
            const bool is_key = &table == &scope_.tables().front() && contains(input_.key, column.name);
            if (is_key || (positions_.contains(column.position) && !erased_.contains(column.position))) {
                types.push_back(column.type.declaration().text());
            }
        }
    }
    return types;
}

} // namespace cdc::model
