#include "model/dimension/versions.hpp"

#include "core/names.hpp"
#include "model/dimension/adoption.hpp"

namespace cdc::model {

Cell open_end_of(const Definition& definition) {
    return definition.settings.open_end ? int64_cell(*definition.settings.open_end) : Cell{0, true};
}

// The end of a row's period is in no index, so that closing it can be a heap-only update.
Versions::Versions(const catalog::Object& model, const Definition& definition, const Fields& key,
                   Vector<Attribute> attributes)
    : attributes_(std::move(attributes)), companions_(attributes_.size()), open_end_(open_end_of(definition)),
      kept_versions_(definition) {
    layout.comment =
        text("A {} that pg_cdc keeps from the history of {}", model.kind, definition.inputs.front().source());
    layout.fill_factor = 85;
    layout.add_housekeeping(definition, key_column_for(definition.stem), INT8OID, Filling::row_number);
    layout.add_housekeeping(definition, generated_name("", definition.stem, "_durable_key"), INT8OID,
                            Filling::key_number);
    first_value_ = layout.columns.size();
    for (const Field& field : key) {
        layout.key.push_back(layout.add(field));
    }
    for (const Attribute& attribute : attributes_) {
        layout.add(attribute.field);
        layout.columns.back().is_journaled = attribute.is_journaled;
        layout.reads_all_rows |= attribute.scd != Scd::type0 && attribute.scd != Scd::type2;
    }
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
        if (const auto& [field, scd, is_journaled, unknown_until] = attributes_[i];
            scd == Scd::type3 || scd == Scd::type6) {
            companions_[i] =
                layout.add({generated_name(scd == Scd::type3 ? "previous_" : "current_", field.name, ""), field.type});
            overwritten_.push_back(companions_[i]);
        }
        if (attributes_[i].scd == Scd::type1 || attributes_[i].scd == Scd::type3) {
            overwritten_.push_back(column_of_attribute(i));
        }
    }
    layout.time = layout.add_housekeeping(definition, "start_date", TIMESTAMPTZOID);
    end_date_ = layout.add_housekeeping(definition, "end_date", TIMESTAMPTZOID);
    is_current_ = layout.add_housekeeping(definition, "is_current", BOOLOID);
    version_ = layout.add_housekeeping(definition, "version", INT4OID);
    record_status_ = layout.add_housekeeping(definition, "record_status", TEXTOID);
    layout.columns[*layout.primary_key].is_journaled = true;
    for (const std::size_t column : layout.identity()) {
        layout.columns[column].is_journaled = true;
    }
    if (const std::optional<TimestampTz> adopted_at = definition.state.adopted_at) {
        fit_to_adopted_table(layout, table_of(model));
        adopted_at_ = *adopted_at;
        last_adopted_key_ = definition.state.last_adopted_key;
    }
    const auto status = [&](const char* word) {
        const pg::ColumnType& type = layout.columns[record_status_].field.type;
        return Cell{pg::from_text(type.type, word, type.modifier), false};
    };
    ok_ = status("OK");
    updated_ = status("UPDATED");
    deleted_ = status("DELETED");
    inferred_ = status("INFERRED");
}

View Versions::current_view(const QualifiedName& table) const {
    const Sql is_open = layout.is_adopted ? is_open_end(Identifier{layout.name(end_date_)}, open_end_)
                                          : Sql(Identifier{layout.name(is_current_)});
    return {"current",
            sql("SELECT {columns} FROM {table} WHERE {is_open}",
                {{"columns", column_list(layout.present_names())}, {"table", table}, {"is_open", is_open}}),
            text("The current version of each member of {}", table.display())};
}

RowsNeeded Versions::needed(const Timeline& timeline) {
    return timeline.is_recent ? RowsNeeded{timeline.since} : Rules::needed(timeline);
}

// An adopted row may reach into the timeline, or leave an older difference to take effect at the adoption.
bool Versions::can_continue(const Timeline& timeline, const Rows& stored) {
    return !layout.is_adopted ||
           (timeline.since > std::max(adopted_at_, last_boundary(stored) + 1) && can_number_after(stored));
}

bool Versions::overwrites_older(const Rows& stored, const Rows& wanted) const {
    return !wanted.empty() && std::any_of(overwritten_.begin(), overwritten_.end(), [&](std::size_t i) {
        return !layout.columns[i].field.same(stored.front()[i], wanted.front()[i]);
    });
}

void Versions::overwrite_older(Cells row, const Rows& wanted) {
    for (const std::size_t i : overwritten_) {
        row[i] = wanted.front()[i];
    }
}

TimestampTz Versions::last_boundary(const Rows& rows) const {
    return rows.empty() ? DT_NOBEGIN : time_of(rows.back()[is_open(rows.back()) ? *layout.time : end_date_]);
}

bool Versions::can_number_after(const Rows& stored) const {
    return layout.columns[version_].is_absent ||
           std::none_of(stored.begin(), stored.end(), [&](Cells row) { return row[version_].isnull; });
}

// The stored rows don't say what an overwritten attribute's latest or previous value was before the last state.
bool Versions::can_replace_last_state(const State& state, const Rows& stored) const {
    if (overwritten_.empty() || stored.empty()) {
        return true;
    }
    for (std::size_t i = 0; i < attributes_.size() && !state.values.empty(); ++i) {
        if (const std::size_t own = column_of_attribute(i);
            attributes_[i].scd == Scd::type3 &&
            !attributes_[i].field.same(stored.back()[own], state.values[own - first_value_])) {
            return false;
        }
    }
    return !state.values.empty();
}

bool Versions::is_open(Cells row) const {
    return is_open_end(row[end_date_], open_end_);
}

bool Versions::is_adopted(Cells row) const {
    return layout.is_adopted && DatumGetInt64(row[*layout.primary_key].value) <= last_adopted_key_;
}

bool Versions::is_inferred(Cells row) const {
    const LayoutColumn& status = layout.columns[record_status_];
    return !is_adopted(row) && (status.is_absent ? time_of(row[*layout.time]) == DT_NOBEGIN
                                                 : status.field.same(row[record_status_], inferred_));
}

// A type 0 attribute keeps the first value that is known.
bool Versions::learns_first_value(std::size_t attribute, Cells row, const State& state) const {
    const std::size_t column = column_of_attribute(attribute);
    return attributes_[attribute].scd == Scd::type0 && row[column].isnull &&
           !state.values[column - first_value_].isnull &&
           std::min(end_of(row), state.from) <= attributes_[attribute].unknown_until;
}

bool Versions::continues(Cells row, const State& state) const {
    const Cells values = state.values;
    const std::size_t key_size = layout.key.size();
    for (std::size_t i = 0; i < key_size + attributes_.size(); ++i) {
        const Scd scd = i < key_size ? Scd::type2 : attributes_[i - key_size].scd;
        if (scd == Scd::type0 && learns_first_value(i - key_size, row, state)) {
            return false;
        }
        if ((scd == Scd::type2 || scd == Scd::type6) &&
            !layout.columns[first_value_ + i].field.same(row[first_value_ + i], values[i])) {
            return false;
        }
    }
    return true;
}

// Only what comes after a key's last adopted date counts. A difference that is older and still there takes effect at
// the adoption.
void Versions::keep_after_adopted(Vector<State>& states, Cells last) const {
    const TimestampTz first = is_open(last) ? time_of(last[*layout.time]) + 1 : time_of(last[end_date_]);
    const auto later =
        std::partition_point(states.begin(), states.end(), [&](const State& state) { return state.from < first; });
    const TimestampTz moved = std::max(first, adopted_at_);
    const bool is_still_there =
        uses_commit_time && later != states.begin() && (later == states.end() || later->from > moved);
    if (is_still_there) {
        std::prev(later)->from = moved;
    }
    states.erase(states.begin(), is_still_there ? std::prev(later) : later);
}

Cells Versions::add_version(Rows& rows, const State& state) const {
    const Cells row = layout.new_row();
    std::copy_n(state.values.begin(), layout.key.size() + attributes_.size(),
                row.begin() + static_cast<std::ptrdiff_t>(first_value_));
    auto number = static_cast<int32>(rows.size());
    if (!rows.empty()) {
        number = rows.back()[version_].isnull ? number : DatumGetInt32(rows.back()[version_].value);
        for (std::size_t i = 0; i < attributes_.size(); ++i) {
            if (attributes_[i].scd == Scd::type0 && !learns_first_value(i, rows.back(), state)) {
                row[column_of_attribute(i)] = rows.back()[column_of_attribute(i)];
            }
        }
    }
    row[*layout.time] = int64_cell(state.from);
    row[version_] = {Int32GetDatum(number + 1), false};
    rows.push_back(row);
    return row;
}

void Versions::set_end(Cells row, Cell end, Cell status) const {
    row[end_date_] = end;
    row[is_current_] = bool_cell(status.value == ok_.value);
    row[record_status_] = status;
}

// Where the states don't go back to a value, the stored rows have it.
void Versions::overwrite(std::size_t attribute, const Vector<State>& states, const Rows& stored,
                         const Rows& rows) const {
    const auto& [field, scd, is_journaled, unknown_until] = attributes_[attribute];
    const std::size_t own = column_of_attribute(attribute);
    const std::size_t target = scd == Scd::type6 ? companions_[attribute] : own;
    std::optional<Cell> latest;
    std::optional<Cell> previous;
    for (const State& state : states) {
        if (!state.values.empty()) {
            const Cell value = state.values[own - first_value_];
            previous = latest && !field.same(*latest, value) ? latest : previous;
            latest = value;
        }
    }
    const Cells old = rows.front()[*layout.primary_key].isnull || stored.empty() ? Cells() : stored.back();
    if (!latest) {
        latest = old.empty() ? Cell{0, true} : old[own];
    }
    if (scd == Scd::type3 && !previous && !old.empty()) {
        previous = field.same(old[own], *latest) ? old[companions_[attribute]] : old[own];
    }
    for (const Cells row : rows) {
        row[target] = *latest;
        if (scd == Scd::type3) {
            row[companions_[attribute]] = previous.value_or(Cell{0, true});
        }
    }
}

// Other types than 2 carry the key's first or last value, or the one before that, into all its versions.
void Versions::clear_values(const Erasure& erasure, Cells row, bool is_taken) const {
    const bool has_first = erasure.periods.front().is_forgotten;
    const bool has_last = erasure.periods.back().is_forgotten;
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
        const Scd scd = attributes_[i].scd;
        if (scd == Scd::other || (erasure.is_partial && !contains(erasure.values, attributes_[i].field.name))) {
            continue;
        }
        if (scd == Scd::type0 ? has_first : (scd == Scd::type1 || scd == Scd::type3 ? has_last : is_taken)) {
            row[column_of_attribute(i)] = {0, true};
        }
        if (scd == Scd::type3 || (scd == Scd::type6 && has_last)) {
            row[companions_[i]] = {0, true};
        }
    }
}

Rows Versions::without(const Erasure& erasure, const Rows& stored) {
    Rows kept;
    for (const Cells row : stored) {
        const bool is_taken = erasure.takes(time_of(row[*layout.time]), end_of(row));
        if (is_inferred(row)) {
            kept.push_back(row);
        } else if (erasure.is_partial || (!is_taken && !erasure.takes_all())) {
            clear_values(erasure, kept.emplace_back(layout.copy(row)), is_taken);
        }
    }
    return kept;
}

Vector<State> Versions::states_behind(const Rows& stored) const {
    Vector<State> states;
    for (const Cells row : stored) {
        if (is_inferred(row) || is_adopted(row)) {
            continue;
        }
        states.push_back({time_of(row[*layout.time]), row.subspan(first_value_)});
        if (!is_open(row)) {
            states.push_back({time_of(row[end_date_]), {}});
        }
    }
    return states;
}

// A member's first version keeps its surrogate key when an imported past shows that it began earlier.
void Versions::keep_first_key(Cells first, const Rows& rows) const {
    const TimestampTz start = time_of(first[*layout.time]);
    for (auto row = rows.begin(); row != rows.end() && time_of((*row)[*layout.time]) < start; ++row) {
        if ((*row)[*layout.primary_key].isnull && start < end_of(*row)) {
            (*row)[*layout.primary_key] = first[*layout.primary_key];
        }
    }
}

Rows Versions::versions(Vector<State> states, TimestampTz since, const Rows& stored) const {
    const bool was_inferred = stored.size() == 1 && is_inferred(stored.front());
    Rows rows;
    for (const Cells row : stored) {
        if (!was_inferred && (time_of(row[*layout.time]) < since || is_adopted(row))) {
            rows.push_back(layout.copy(row));
        }
    }
    Cells open;
    if (!rows.empty() && is_adopted(rows.back())) {
        keep_after_adopted(states, rows.back());
        open = is_open(rows.back()) ? rows.back() : Cells();
    } else if (!rows.empty() && (is_open(rows.back()) || time_of(rows.back()[end_date_]) >= since)) {
        open = rows.back();
        set_end(open, open_end_, ok_);
    }
    for (const State& state : states) {
        const bool is_present = !state.values.empty();
        if (!open.empty()) {
            if (is_present && continues(open, state) && !kept_versions_.starts_version(state, stored, *layout.time)) {
                continue;
            }
            set_end(open, int64_cell(state.from), is_present ? updated_ : deleted_);
        }
        open = is_present ? add_version(rows, state) : Cells();
        if (is_present) {
            set_end(open, open_end_, ok_);
        }
    }
    if (rows.empty()) {
        return was_inferred ? Rows{layout.copy(stored.front())} : rows;
    }
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
        if (const Scd scd = attributes_[i].scd; scd == Scd::type1 || scd == Scd::type3 || scd == Scd::type6) {
            overwrite(i, states, stored, rows);
        }
    }
    if (was_inferred) {
        rows.front()[*layout.primary_key] = stored.front()[*layout.primary_key];
    } else if (uses_commit_time && !stored.empty() && !is_adopted(stored.front())) {
        keep_first_key(stored.front(), rows);
    }
    return rows;
}

} // namespace cdc::model
