#include "store/ddl/retype.hpp"

#include "catalog/sink_marks.hpp"
#include "pg/callback.hpp"
#include "pg/error.hpp"
#include "store/ddl/unshare.hpp"
#include "store/ddl/column_relations.hpp"
#include "store/ddl/columns.hpp"
#include "generated/dependents.hpp"
#include "generated/generate.hpp"
#include "store/schema/erasures.hpp"
#include "store/schema/misfits.hpp"
#include "store/schema/method.hpp"
#include "store/schema/shipped_past.hpp"
#include "store/load/sweep.hpp"

extern "C" {
#include "utils/typcache.h"
}

namespace cdc::store {
namespace {

using catalog::Instance;
using catalog::StoredColumn;

// A change table's row holds two images of the source's row, if it is an update.
enum class Side { row, before_update };

Vector<Side> sides_of(const ColumnRelation& relation) {
    if (!relation.has_rows || relation.holds_runs) {
        return {};
    }
    return relation.has_old_values ? Vector<Side>{Side::row, Side::before_update} : Vector<Side>{Side::row};
}

Sql value_on(Side side, const StoredColumn& column) {
    const std::optional<String> old = capture::old_value_column(column);
    if (side == Side::row || !old) {
        return Identifier{column.name};
    }
    return sql("CASE WHEN {changed} THEN {old} ELSE {new} END",
               {{"changed", is_in_mask(column)}, {"old", Identifier{*old}}, {"new", Identifier{column.name}}});
}

// Whether values that are equal in one type are so in the other, if they convert without loss.
bool have_same_equality(const pg::ColumnType& a, const pg::ColumnType& b) {
    const auto equality = [](const pg::ColumnType& type) {
        const bool is_exact = type.collation == InvalidOid || get_collation_isdeterministic(type.collation);
        return std::pair(lookup_type_cache(type.base().type, TYPECACHE_BTREE_OPFAMILY)->btree_opf,
                         is_exact ? InvalidOid : type.collation);
    };
    return equality(a) == equality(b);
}

// Whether each value will print as it does now. A sink follows a change of the type alone.
bool keeps_text(const Instance& instance, const Retyping& retyping) {
    const auto is_integer = [](const pg::ColumnType& type) {
        return contains(std::array<Oid, 3>{INT2OID, INT4OID, INT8OID}, type.base().type);
    };
    return retyping.conversion.is_relabeling() ||
           (is_integer(instance.columns[retyping.index].type) && is_integer(retyping.conversion.type()));
}

class StoreRewrite {
public:
    StoreRewrite(Instance& instance, Vector<Retyping>& retypings) : instance_(instance), retypings_(retypings) {}

    void run() {
        complete_inputs();
        follow_erasures();
        relations_ = column_relations_of(instance_);
        const generated::Generating owner(instance_.owner());
        owner.settings().set("max_parallel_workers_per_gather", "0");
        for (Retyping& retyping : retypings_) {
            if (!retyping.conversion.is_relabeling()) {
                survey(retyping);
            }
        }
        const auto answer = [&](int task, const pg::Row& row) { return convert(task, row); };
        pg::Callback callback(answer);
        callback.run([&] {
            require_keys_kept(callback);
            std::for_each(retypings_.begin(), retypings_.end(), [&](Retyping& each) { add_kept_columns(each); });
            for (const ColumnRelation& relation : relations_) {
                relation.alter(actions_for(relation, callback));
            }
        });
        std::for_each(retypings_.begin(), retypings_.end(), [&](Retyping& each) { finish(each); });
    }

private:
    // The indexes of the columns that a retyping has added.
    struct Kept {
        std::optional<int> originals;
        std::optional<int> misfits;
    };

    const StoredColumn& column_of(const Retyping& retyping) const { return instance_.columns[retyping.index]; }
    int number_of(const Retyping& retyping) const { return static_cast<int>(&retyping - retypings_.data()); }

    Vector<StoredColumn> inputs_of(const Retyping& retyping) const {
        const Strings names = instance_.all_names();
        Vector<StoredColumn> inputs;
        for (const pg::Column& input : retyping.conversion.inputs()) {
            inputs.push_back(instance_.columns[std::find(names.begin(), names.end(), input.name) - names.begin()]);
        }
        return inputs;
    }

    // A conversion may need a value that a change or a version has left out, and the place of an omitted value depends
    // on a mask that the conversion may change. A run has no other value than its own for the conversion of its key.
    void complete_inputs() const {
        bool does_work = false;
        Set<int> needed;
        bool needs_all = false;
        for (const Retyping& retyping : retypings_) {
            if (retyping.keeps_originals || !retyping.conversion.is_relabeling()) {
                does_work = true;
                needs_all |= column_of(retyping).key_position > 0 && retyping.conversion.inputs().size() > 1;
                for (const StoredColumn& input : inputs_of(retyping)) {
                    needed.insert(input.ordinal - 1);
                }
            }
        }
        Vector<SharedColumn> columns = shared_columns(instance_);
        const auto stays = [&](const SharedColumn& column) { return !needs_all && !needed.contains(column.index); };
        columns.erase(std::remove_if(columns.begin(), columns.end(), stays), columns.end());
        if (does_work) {
            complete_rows(instance_, columns);
        }
    }

    // The table of erasures has nothing but the key to convert a key from.
    void follow_erasures() const {
        for (const Retyping& retyping : retypings_) {
            const StoredColumn& column = column_of(retyping);
            Vector<int32> others;
            for (const StoredColumn& input : inputs_of(retyping)) {
                if (input.key_position == 0 && input.ordinal != column.ordinal) {
                    others.push_back(input.ordinal);
                }
            }
            if (others.empty() || erasures_table(instance_) == InvalidOid) {
                continue;
            }
            if (column.key_position > 0) {
                pg::fail(ERRCODE_CANNOT_COERCE,
                         text("cannot retype key column \"{}\" of {} from other columns, because values in its history "
                              "have been forgotten",
                              column.name, pg::display_name(instance_.source)),
                         {.hint = new_key_hint});
            }
            inherit_erasures(instance_, column.ordinal, others);
        }
    }

    Sql any_input_changed(const Retyping& retyping) const {
        return Sql("(") + join_each(inputs_of(retyping), is_in_mask, " OR ") + ")";
    }

    // The inputs; whether there is a value to convert; and whether the other inputs have theirs. An earlier misfit
    // stays where it is.
    Vector<pg::TypedSql> arguments(const Retyping& retyping, Side side) const {
        const auto value = [side](const StoredColumn& column) { return value_on(side, column); };
        Vector<pg::TypedSql> list;
        Sql is_complete = "true";
        for (const StoredColumn& input : inputs_of(retyping)) {
            if (!list.empty()) {
                is_complete += Sql(" AND NOT ") + is_misfit(instance_, input, value);
            }
            list.push_back({value(input), input.type.type});
        }
        const bool is_needed = side == Side::row || column_of(retyping).key_position > 0;
        list.push_back({(is_needed ? Sql("true") : any_input_changed(retyping)) + " AND NOT " +
                            is_misfit(instance_, column_of(retyping), value),
                        BOOLOID});
        list.push_back({is_complete, BOOLOID});
        return list;
    }

    // Nothing for a misfit.
    static std::optional<NullableDatum> new_value(const Retyping& retyping, const pg::Row& arguments) {
        const auto count = static_cast<int>(retyping.conversion.inputs().size());
        const bool has_value = arguments.get<bool>(count);
        if (has_value && arguments.get<bool>(count + 1)) {
            return retyping.conversion(arguments);
        }
        return has_value && !arguments.is_null(0) ? std::nullopt : std::optional(NullableDatum{0, true});
    }

    // There are two tasks for each retyping: its value, and whether there is none.
    NullableDatum convert(int task, const pg::Row& arguments) const {
        const std::optional<NullableDatum> value = new_value(retypings_[task / 2], arguments);
        return task % 2 == 0 ? value.value_or(NullableDatum{0, true}) : NullableDatum{BoolGetDatum(!value), false};
    }

    Sql converted(const Retyping& retyping, Side side, pg::Callback& callback) const {
        return callback.call(2 * number_of(retyping), retyping.conversion.type().type, arguments(retyping, side));
    }

    Sql misfit(const Retyping& retyping, Side side, pg::Callback& callback) const {
        const StoredColumn& column = column_of(retyping);
        return sql("CASE WHEN {fails} THEN {value} END",
                   {{"fails", callback.call(2 * number_of(retyping) + 1, BOOLOID, arguments(retyping, side))},
                    {"value", pg::cast_plainly(value_on(side, column), column.type, pg::lasting_type(column.type))}});
    }

    // Far into a wide table, a column's old value is only in a row of its own, which an update of other columns lacks.
    bool lacks_room_for_old_values(const Retyping& retyping) const {
        const StoredColumn& column = column_of(retyping);
        return column.key_position == 0 && !capture::old_value_column(column) &&
               pg::execute(sql("SELECT FROM {changes} WHERE {input} AND NOT {own} LIMIT 1",
                               {{"changes", pg::name_of(instance_.change_table)},
                                {"input", any_input_changed(retyping)},
                                {"own", is_in_mask(column)}}),
                           {}, {.see = pg::See::latest}) > 0;
    }

    // Most conversions fail on no value, so the first try expects that.
    void survey(Retyping& retyping) const {
        if (retyping.conversion.inputs().size() > 1 && lacks_room_for_old_values(retyping)) {
            retyping.conversion = pg::Conversion::unknown(column_of(retyping).column(), retyping.conversion.type());
        }
        retyping.conversion.catch_errors(false);
        if (pg::attempt([&] { try_all_values(retyping); }) != nullptr) {
            retyping.conversion.catch_errors(true);
            try_all_values(retyping);
        }
    }

    void try_all_values(Retyping& retyping) const {
        const auto count = static_cast<int>(retyping.conversion.inputs().size());
        const auto look_at = [&](const pg::Row& row) {
            const std::optional<NullableDatum> value = new_value(retyping, row);
            retyping.has_misfits = retyping.has_misfits || !value;
            retyping.keeps_originals = retyping.keeps_originals ||
                                       (value && row.get<bool>(count) &&
                                        !retyping.conversion.is_reversible({row.datum(0), row.is_null(0)}, *value));
        };
        for (const ColumnRelation& relation : relations_) {
            for (const Side side : sides_of(relation)) {
                const Sql list = join_each(arguments(retyping, side), [](const pg::TypedSql& a) { return a.value; });
                pg::for_each_row(Sql("SELECT ") + list + " FROM " + pg::name_of(relation.relation), {},
                                 {.see = pg::See::latest}, look_at);
            }
        }
    }

    const Retyping* retyping_of(int index) const {
        const auto found = std::find_if(retypings_.begin(), retypings_.end(), [&](const Retyping& each) {
            return each.index == index && !each.conversion.is_relabeling();
        });
        return found == retypings_.end() ? nullptr : &*found;
    }

    Vector<pg::TypedSql> new_key(Side side, pg::Callback& callback) const {
        Vector<pg::TypedSql> key;
        for (const int index : instance_.key_indexes()) {
            const Retyping* retyping = retyping_of(index);
            const pg::ColumnType type =
                retyping != nullptr ? retyping->conversion.type() : instance_.columns[index].type;
            key.push_back({retyping != nullptr ? converted(*retyping, side, callback)
                                               : Sql(Identifier{instance_.columns[index].name}),
                           type.type});
        }
        return key;
    }

    // The same key in the types and collations by which it will be compared.
    Sql comparable_new_key(Side side, pg::Callback& callback) const {
        const Vector<int> indexes = instance_.key_indexes();
        Vector<Sql> parts;
        for (const pg::TypedSql& part : new_key(side, callback)) {
            pg::ColumnType type = instance_.columns[indexes[parts.size()]].type;
            for (const Retyping& retyping : retypings_) {
                type = retyping.index == indexes[parts.size()] ? retyping.conversion.type() : type;
            }
            const pg::ColumnType base{type.base().type, type.base().modifier, type.collation};
            parts.push_back(Sql("(") + part.value + ")::" + base.declaration());
        }
        return join(parts);
    }

    // Whether each old key becomes one new key, which is no other's and has no NULL.
    bool keys_stay_apart(pg::Callback& callback) const {
        Vector<Sql> pairs;
        for (const ColumnRelation& relation : relations_) {
            for (const Side side : sides_of(relation)) {
                const Sql key = comparable_new_key(side, callback);
                pairs.push_back(
                    sql("SELECT ROW({old}) AS old_key, ROW({new}) AS new_key, num_nulls({new}) AS nulls FROM {table}",
                        {{"old", column_list(instance_.key_names())},
                         {"new", key},
                         {"table", pg::name_of(relation.relation)}}));
            }
        }
        return pg::query(sql(R"(
            SELECT count(*) = count(DISTINCT old_key) AND count(*) = count(DISTINCT new_key) AND max(nulls) > 0 IS NOT TRUE
            FROM ({pairs}) pairs)",
                             {{"pairs", join(pairs, " UNION ")}}),
                         {}, {.see = pg::See::latest})
            .front()
            .get<bool>(0);
    }

    void require_keys_kept(pg::Callback& callback) const {
        for (const Retyping& retyping : retypings_) {
            if (column_of(retyping).key_position == 0) {
                continue;
            }
            pg::require_orderable(retyping.conversion.type().type);
            const bool may_merge = retyping.keeps_originals || retyping.conversion.inputs().size() > 1 ||
                                   !have_same_equality(column_of(retyping).type, retyping.conversion.type());
            if (retyping.has_misfits || (may_merge && !keys_stay_apart(callback))) {
                pg::fail(ERRCODE_CANNOT_COERCE,
                         text("cannot retype key column \"{}\" of {}, because the keys in its history don't convert "
                              "one to one",
                              column_of(retyping).name, pg::display_name(instance_.source)),
                         {.detail = retyping.has_misfits
                                        ? "An old key has no form in the new type, or the conversion is volatile or "
                                          "reads a column without history."
                                        : "Two keys would become one, or one key would become two or NULL.",
                          .hint = new_key_hint});
            }
        }
    }

    // They are marked only once they are filled, so that is_misfit() doesn't yet count them.
    void add_kept_columns(const Retyping& retyping) {
        Kept& kept = kept_.emplace_back();
        if (retyping.keeps_originals) {
            kept.originals = add_kept_column(instance_, retyping.index);
        }
        if (retyping.has_misfits) {
            kept.misfits = add_kept_column(instance_, retyping.index);
        }
    }

    void add_main_actions(const ColumnRelation& relation, const Retyping& retyping, pg::Callback& callback,
                          Vector<Sql>& actions) const {
        const StoredColumn& column = column_of(retyping);
        const pg::Conversion& conversion = retyping.conversion;
        if (conversion.type() == column.type && (conversion.is_relabeling() || !relation.has_rows)) {
            return;
        }
        if (relation.is_type) {
            generated::require_column_unused(relation.relation, column.name, "retype");
        }
        if (relation.has_rows) {
            relation.drop_unfit_indexes(column.name, conversion.type().type);
        }
        for (const String& name : relation.columns_for(column)) {
            const Side side = name == column.name ? Side::row : Side::before_update;
            actions.push_back(relation.retyping(name, conversion.type(),
                                                conversion.is_relabeling()
                                                    ? Sql(Identifier{name}) + "::" + conversion.type().name()
                                                    : converted(retyping, side, callback)));
        }
    }

    // A change row without a place for the old misfit has it in place of the new one, where is_misfit() finds it.
    void add_kept_actions(const ColumnRelation& relation, const Retyping& retyping, pg::Callback& callback,
                          Vector<Sql>& actions) const {
        const StoredColumn& column = column_of(retyping);
        const auto [originals, misfits] = kept_[number_of(retyping)];
        if (originals) {
            const StoredColumn& kept = instance_.columns[*originals];
            const Strings names = relation.columns_for(kept);
            const Strings sources = relation.columns_for(column);
            for (std::size_t i = 0; i < std::min(names.size(), sources.size()); ++i) {
                actions.push_back(relation.retyping(names[i], kept.type,
                                                    pg::cast_plainly(Identifier{sources[i]}, column.type, kept.type)));
            }
        }
        if (misfits) {
            const StoredColumn& kept = instance_.columns[*misfits];
            const Strings names = relation.columns_for(kept);
            Sql value = misfit(retyping, Side::row, callback);
            if (names.size() > 1) {
                actions.push_back(
                    relation.retyping(names.back(), kept.type, misfit(retyping, Side::before_update, callback)));
            } else if (relation.has_old_values) {
                value = Sql("coalesce(") + value + ", " + misfit(retyping, Side::before_update, callback) + ")";
            }
            actions.push_back(relation.retyping(names.front(), kept.type, value));
        }
    }

    // A converted column counts as changed wherever one of its inputs did.
    Sql new_mask() const {
        Sql mask = "hdr__mask";
        for (const Retyping& retyping : retypings_) {
            const StoredColumn& column = column_of(retyping);
            const auto [originals, misfits] = kept_[number_of(retyping)];
            if (originals) {
                mask = with_bit_where(mask, *originals + 1, is_in_mask(column));
            }
            if (misfits) {
                mask = with_bit_where(mask, *misfits + 1, any_input_changed(retyping));
            }
            if (retyping.conversion.inputs().size() > 1 && column.key_position == 0) {
                mask = with_bit_where(mask, column.ordinal, any_input_changed(retyping));
            }
        }
        return mask;
    }

    Vector<Sql> actions_for(const ColumnRelation& relation, pg::Callback& callback) const {
        Vector<Sql> actions;
        for (const Retyping& retyping : retypings_) {
            add_main_actions(relation, retyping, callback, actions);
            if (!sides_of(relation).empty()) {
                add_kept_actions(relation, retyping, callback, actions);
            }
        }
        if (const Sql mask = new_mask(); !sides_of(relation).empty() && mask.text() != "hdr__mask") {
            actions.push_back(relation.retyping("hdr__mask", {BYTEAOID}, mask));
        }
        return actions;
    }

    static void set_type(Instance& instance, const Retyping& retyping) {
        StoredColumn& column = instance.columns[retyping.index];
        column.type = retyping.conversion.type();
        get_typlenbyval(column.type.type, &column.length, &column.by_value);
    }

    // The source has a value for each open version that is a misfit, and comparing brings it.
    void finish(Retyping& retyping) {
        retyping.conversion.catch_errors(true);
        set_type(instance_, retyping);
        const auto [originals, misfits] = kept_[number_of(retyping)];
        if (originals) {
            instance_.columns[*originals].original_of = retyping.index + 1;
        }
        if (misfits) {
            instance_.columns[*misfits].misfit_of = retyping.index + 1;
        }
        if (misfits && method_of(instance_).can_compare()) {
            catalog::mark_stale(instance_.id,
                                text("some values of column \"{}\" did not convert", column_of(retyping).name));
        }
    }

    Instance& instance_;
    Vector<Retyping>& retypings_;
    Vector<ColumnRelation> relations_;
    Vector<Kept> kept_; // for each retyping
};

} // namespace

void retype_columns(Instance& instance, Vector<Retyping>& retypings) {
    for (const Retyping& retyping : retypings) {
        if (!keeps_text(instance, retyping)) {
            require_departed_shipped(instance);
            if (instance.columns[retyping.index].key_position > 0) {
                note_former_keys(instance.id);
            }
            catalog::ship_again(instance.id, catalog::SinkMark::Action::copy);
        }
    }
    StoreRewrite(instance, retypings).run();
    if (std::any_of(retypings.begin(), retypings.end(),
                    [&](const Retyping& each) { return instance.columns[each.index].key_position > 0; })) {
        forget_key_texts(instance.id);
    }
}

} // namespace cdc::store
