#include "sink/target/evolution.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"

namespace cdc::sink {
namespace {

class Evolver {
public:
    Evolver(const Layout& before, const Shape& shape, const Writer& writer)
        : before_(before), shape_(shape), writer_(writer), result_{before},
          is_known_(before.origins.contains(writer.origin)), own_(layout_.origins[writer.origin]) {}

    Evolution run() {
        if (before_.exists() && before_.is_store != shape_.store.has_value()) {
            refuse(before_.is_store ? "it has the versions of a captured table" : "it has the rows of a model");
        }
        layout_.is_store = shape_.store.has_value();
        layout_.is_transform = before_.exists() ? before_.is_transform : shape_.store && shape_.store->is_derived();
        layout_.has_history = layout_.has_history || shape_.keeps_history();
        own_.sink = writer_.sink;
        forget_missing_columns();
        follow_names();
        for (const SourceColumn& column : shape_.columns) {
            follow_type(column);
        }
        for (std::size_t index = 0; index < shape_.columns.size(); ++index) {
            find_place(index);
        }
        follow_key();
        follow_placement();
        drop_unused_columns();
        return std::move(result_);
    }

private:
    [[noreturn]] void refuse(const String& reason, const String& hint = "Ship it to another target_schema.") const {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot ship into the target's table \"{}\": {}", shape_.entry.table, reason), {.hint = hint});
    }

    void need(Refill refill) { result_.refill = is_known_ ? std::max(result_.refill, refill) : Refill::none; }

    Place place_named(const String& name) const {
        const auto found = std::ranges::find(layout_.columns, name, &TargetColumn::name);
        return found == layout_.columns.end() ? 0 : static_cast<Place>(found - layout_.columns.begin()) + 1;
    }

    static bool uses(const OriginLayout& origin, Place place) {
        return std::ranges::any_of(origin.columns, [&](const auto& entry) { return entry.second.place == place; });
    }

    bool is_used(Place place) const {
        return std::ranges::any_of(layout_.origins, [&](const auto& entry) { return uses(entry.second, place); });
    }

    void leave(OriginColumn& column) {
        layout_.column(column.place).is_kept |= shape_.has_lost_rows;
        column.former_places.push_back(std::exchange(column.place, 0));
        need(Refill::incomplete);
    }

    void set_aside(Place place) {
        String& name = layout_.column(place).name;
        name = generated_name("", name, text("__before_{}", place));
    }

    // The columns of another store are matched by their names.
    void forget_missing_columns() {
        const int64 store = !shape_.store ? 0 : shape_.store->is_derived() ? shape_.store->id : shape_.store->start_lsn;
        has_other_store_ = std::exchange(own_.store, store) != store && is_known_;
        for (auto each = own_.columns.begin(); each != own_.columns.end();) {
            if (has_other_store_ || std::ranges::count(shape_.columns, each->first, &SourceColumn::id) == 0) {
                layout_.column(each->second.place).is_kept |= has_other_store_;
                each = own_.columns.erase(each);
                need(Refill::again);
            } else {
                ++each;
            }
        }
    }

    // All at once, since columns may have swapped their names.
    void follow_names() {
        Vector<std::pair<OriginColumn*, String>> renamed;
        for (const SourceColumn& column : shape_.columns) {
            if (const auto known = own_.columns.find(column.id);
                known != own_.columns.end() && known->second.name != column.local.name) {
                known->second.name = column.local.name;
                renamed.emplace_back(&known->second, std::exchange(layout_.column(known->second.place).name, {}));
            }
        }
        for (auto& [column, old_name] : renamed) {
            const Place place = column->place;
            if (place_named(column->name) == 0) {
                layout_.column(place).name = column->name;
                continue;
            }
            leave(*column);
            const bool is_taken = place_named(old_name) != 0;
            layout_.column(place).name = old_name;
            if (is_taken) {
                set_aside(place);
            }
        }
    }

    bool widen(Place place, const TargetType& type) {
        const std::optional<TargetType> common = common_type(layout_.column(place).type, type);
        if (common) {
            layout_.column(place).type = *common;
        }
        return common.has_value();
    }

    void follow_type(const SourceColumn& column) {
        const auto entry = own_.columns.find(column.id);
        if (entry == own_.columns.end() || entry->second.place == 0) {
            return;
        }
        OriginColumn& known = entry->second;
        if (column.converted_at <= known.converted_at && widen(known.place, column.type)) {
            need(known.type == column.type || keeps_text(known.type, column.type) ? Refill::none : Refill::again);
            return;
        }
        if (layout_.column(known.place).name == column.local.name) {
            set_aside(known.place);
        }
        leave(known);
    }

    void find_place(std::size_t index) {
        const SourceColumn& column = shape_.columns[index];
        const String& name = column.local.name;
        if (name == origin_column) {
            refuse(text("the source has a column \"{}\"", name), "Rename that column.");
        }
        if (!own_.columns.contains(column.id) && is_known_) {
            result_.new_columns.push_back(index);
        }
        OriginColumn& known = own_.columns[column.id];
        known.name = name;
        known.type = column.type;
        known.is_dropped = column.is_dropped;
        known.converted_at = std::max(known.converted_at, column.converted_at);
        known.relabeled_at = std::max(known.relabeled_at, column.relabeled_at);
        if (known.place != 0) {
            return;
        }
        Place place = place_named(name);
        if (place != 0 && uses(own_, place)) {
            refuse(text("another origin has given the name \"{}\" to another column", name),
                   "Rename the columns as the other origin has.");
        }
        if (place != 0 && !widen(place, column.type)) {
            if (is_used(place)) {
                refuse(text("another origin ships column \"{}\" as {}, not as {}", name,
                            layout_.column(place).type.display(), column.type.display()),
                       "Give the column the same type in both.");
            }
            set_aside(std::exchange(place, 0));
        }
        if (place == 0) {
            layout_.columns.push_back({name, column.type});
            place = static_cast<Place>(layout_.columns.size());
        }
        known.place = place;
    }

    Place place_of(std::size_t index) const { return own_.columns.at(shape_.columns[index].id).place; }

    void remove_rows(const char* reason) {
        if (is_known_ && (has_other_store_ || shape_.forgotten_through != DT_NOBEGIN)) {
            refuse(text("{}, and the target has rows that this database could not ship again", reason));
        }
        need(Refill::anew);
    }

    // The table has the key of whichever origin changed its own last.
    void follow_key() {
        Vector<KeyPart> key;
        for (const std::size_t index : shape_.key) {
            key.push_back({place_of(index), shape_.columns[index].local.null_is_value});
        }
        if (!std::ranges::is_permutation(key, own_.key, {}, &KeyPart::place, &KeyPart::place)) {
            remove_rows("the source has another key");
        }
        if (!before_.exists() || (is_known_ && key != own_.key)) {
            layout_.key = key;
        }
        own_.key = key;
    }

    // Citus can't place a row by a NULL.
    Placement wanted_placement() const {
        if (!writer_.is_on_citus) {
            return {};
        }
        for (std::size_t index = 0; index < shape_.columns.size(); ++index) {
            if (!shape_.columns[index].is_dropped && shape_.columns[index].local.name == shape_.entry.distribute_by) {
                return {place_of(index)};
            }
        }
        const auto part = std::ranges::find(own_.key, false, &KeyPart::has_nulls);
        return shape_.is_dimension || part == own_.key.end() ? Placement{.is_reference = true} : Placement{part->place};
    }

    void follow_placement() {
        const Placement wanted = wanted_placement();
        const bool has_changed = std::exchange(own_.placement, wanted) != wanted && is_known_;
        if (has_changed || layout_.placement == Placement{}) {
            if (wanted.distributed_by > std::ssize(before_.columns)) {
                remove_rows("its distribution column is new");
            }
            layout_.placement = wanted;
        } else if (!is_known_ && !shape_.entry.distribute_by.empty() && wanted != layout_.placement) {
            refuse(text("another origin has not distributed it by \"{}\"", shape_.entry.distribute_by),
                   "Give both sinks the same distribute_by.");
        }
    }

    void drop_unused_columns() {
        for (const Place place : layout_.places()) {
            if (!is_used(place) && !layout_.column(place).is_kept && layout_.placement.distributed_by != place &&
                std::ranges::count(layout_.key, place, &KeyPart::place) == 0) {
                layout_.column(place).name.clear();
            }
        }
    }

    const Layout& before_;
    const Shape& shape_;
    const Writer& writer_;
    Evolution result_;
    Layout& layout_ = result_.layout;
    const bool is_known_; // the origin has shipped into the table before
    OriginLayout& own_;
    bool has_other_store_ = false;
};

} // namespace

Evolution evolve(const Layout& before, const Shape& shape, const Writer& writer) {
    return Evolver(before, shape, writer).run();
}

} // namespace cdc::sink
