#include "store/ddl/retype.hpp"

#include "catalog/sink_marks.hpp"
#include "store/ddl/retype_keys.hpp"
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

namespace cdc::store {
namespace {

using catalog::Instance;
using catalog::StoredColumn;
using retype::Converter;
using retype::Side;
using retype::sides_of;

// Whether each value will print as it does now. A sink follows a change of the type alone.
bool keeps_text(const Instance& instance, const Retyping& retyping) {
    const auto is_integer = [](const pg::ColumnType& type) {
        return contains(std::array<Oid, 3>{INT2OID, INT4OID, INT8OID}, type.base().type);
    };
    return retyping.conversion.is_relabeling() ||
           (is_integer(instance.columns[retyping.index].type) && is_integer(retyping.conversion.type()));
}

// Alters each relation of the store once, for all the retypings.
class StoreRewrite {
public:
    StoreRewrite(Instance& instance, Vector<Retyping>& retypings) : instance_(instance), retypings_(retypings) {}

    void run() {
        complete_inputs();
        follow_erasures();
        const Vector<ColumnRelation> relations = column_relations_of(instance_);
        const generated::Generating owner(instance_.owner());
        owner.settings().set("max_parallel_workers_per_gather", "0");
        for (Retyping& retyping : retypings_) {
            if (!retyping.conversion.is_relabeling()) {
                retype::survey(instance_, retyping);
            }
        }
        Converter converter(instance_, retypings_);
        converter.run([&] {
            retype::require_keys_kept(instance_, retypings_, converter);
            std::for_each(retypings_.begin(), retypings_.end(), [&](Retyping& each) { add_kept_columns(each); });
            for (const ColumnRelation& relation : relations) {
                relation.alter(actions_for(relation, converter));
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
                for (const StoredColumn& input : retype::inputs_of(instance_, retyping)) {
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
            for (const StoredColumn& input : retype::inputs_of(instance_, retyping)) {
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

    // The kept columns are marked only once they are filled, so that is_misfit() doesn't yet count them.
    void add_kept_columns(const Retyping& retyping) {
        Kept& kept = kept_.emplace_back();
        if (retyping.keeps_originals) {
            kept.originals = add_kept_column(instance_, retyping.index);
        }
        if (retyping.has_misfits) {
            kept.misfits = add_kept_column(instance_, retyping.index);
        }
    }

    void add_main_actions(const ColumnRelation& relation, const Retyping& retyping, Converter& converter,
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
                                                    : converter.converted(retyping, side)));
        }
    }

    // A change row without a place for the old misfit has it in place of the new one, where is_misfit() finds it.
    void add_kept_actions(const ColumnRelation& relation, const Retyping& retyping, Converter& converter,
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
            Sql value = converter.misfit(retyping, Side::row);
            if (names.size() > 1) {
                actions.push_back(
                    relation.retyping(names.back(), kept.type, converter.misfit(retyping, Side::before_update)));
            } else if (relation.has_old_values) {
                value = Sql("coalesce(") + value + ", " + converter.misfit(retyping, Side::before_update) + ")";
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
                mask = with_bit_where(mask, *misfits + 1, retype::any_input_changed(instance_, retyping));
            }
            if (retyping.conversion.inputs().size() > 1 && column.key_position == 0) {
                mask = with_bit_where(mask, column.ordinal, retype::any_input_changed(instance_, retyping));
            }
        }
        return mask;
    }

    Vector<Sql> actions_for(const ColumnRelation& relation, Converter& converter) const {
        Vector<Sql> actions;
        for (const Retyping& retyping : retypings_) {
            add_main_actions(relation, retyping, converter, actions);
            if (!sides_of(relation).empty()) {
                add_kept_actions(relation, retyping, converter, actions);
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
