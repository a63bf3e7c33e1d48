#include "store/audit/entry_json.hpp"

#include "core/mask.hpp"
#include "pg/error.hpp"
#include "store/schema/gaps.hpp"
#include "store/schema/stand_ins.hpp"

extern "C" {
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"
}

namespace cdc::store::audit {

// A row's members, in the order of members_.
struct EntryConverter::Values {
    struct Value {
        bool is_shown = false;
        int place = -1; // of a value that isn't NULL
        Datum stored = 0;
        Datum json = 0;
        bool is_stand_in = false; // which only the key shows
    };
    Vector<Value> members;
};

EntryConverter::EntryConverter(const catalog::Instance& instance)
    : instance_(instance), erasures_(instance), conversions_(instance.columns.size()) {
    const Vector<Gap> gaps = gaps_of(instance.id);
    for (const catalog::StoredColumn& column : instance.columns) {
        Conversion& conversion = conversions_[column.ordinal - 1];
        const Oid type = column.type.base().type;
        fmgr_info(F_TO_JSONB, &conversion.to_jsonb);
        conversion.to_jsonb.fn_expr = reinterpret_cast<Node*>(
            makeFuncExpr(F_TO_JSONB, JSONBOID, lappend(NIL, makeNullConst(type, -1, InvalidOid)), InvalidOid,
                         InvalidOid, COERCE_EXPLICIT_CALL));
        conversion.may_fail = type == JSONOID || type == JSONARRAYOID || type >= FirstNormalObjectId;
        if (column.misfit_of != 0 || is_null_flag(column)) {
            continue;
        }
        Member member{&column, {column.ordinal - 1}, {column.ordinal}, DT_NOBEGIN};
        for (const catalog::StoredColumn& kept : instance.columns) {
            if (kept.misfit_of == column.ordinal) {
                member.places.push_back(kept.ordinal - 1);
            }
            if (kept.misfit_of == column.ordinal || kept.original_of == column.ordinal) {
                member.ordinals.push_back(kept.ordinal);
            }
        }
        if (const catalog::StoredColumn* flag = null_flag_of(instance, column)) {
            member.null_flag = flag->ordinal - 1;
            member.ordinals.push_back(flag->ordinal);
        }
        for (const Gap& gap : gaps) {
            member.gap_end = gap.ordinal == column.ordinal ? std::max(member.gap_end, gap.ended) : member.gap_end;
        }
        members_.push_back(std::move(member));
    }
}

bool EntryConverter::has_changed(const Member& member, const Entry& entry) const {
    return entry.operation == capture::operation::update && !entry.mask.isnull &&
           std::ranges::any_of(member.ordinals,
                               [&](int ordinal) { return mask::test(pg::bytes_of(entry.mask.value), ordinal); });
}

// One value that jsonb can't hold, such as json with \u0000, must not keep anyone from reading the log.
Datum EntryConverter::json_of(int index, Datum value) {
    Conversion& conversion = conversions_[index];
    Datum json = 0;
    const auto convert_value = [&] { json = FunctionCall1(&conversion.to_jsonb, value); };
    if (!conversion.may_fail) {
        convert_value();
    } else if (pg::attempt(convert_value) != nullptr) {
        const String printed = pg::to_text(instance_.columns[index].type.type, value);
        JsonbValue string{};
        string.type = jbvString;
        string.val.string = {static_cast<int>(printed.size()), const_cast<char*>(printed.c_str())};
        json = JsonbPGetDatum(JsonbValueToJsonb(&string));
    }
    return json;
}

// A NULL is left out where it may stand for another value, as an erased one does, and in a dropped column that the
// entry didn't change. `earlier` has the conversions of the entry's old row.
EntryConverter::Values EntryConverter::values_of(const RowState& row, const Entry& entry, const Values* earlier) {
    Values values{Vector<Values::Value>(members_.size())};
    const Vector<int32> erased = erasures_.lacking_in(row.image, row.held_until());
    for (std::size_t i = 0; i < members_.size(); ++i) {
        const Member& member = members_[i];
        if (contains(erased, member.column->ordinal)) {
            continue;
        }
        const auto place = std::ranges::find_if(member.places, [&](int each) { return !row.image.nulls[each]; });
        if (place == member.places.end()) {
            values.members[i].is_shown =
                row.held_until() > member.gap_end && (!member.column->dropped || has_changed(member, entry));
            continue;
        }
        const Datum stored = row.image.values[*place];
        const bool is_same =
            earlier != nullptr && earlier->members[i].place == *place && earlier->members[i].stored == stored;
        values.members[i] = {true, *place, stored, is_same ? earlier->members[i].json : json_of(*place, stored),
                             member.null_flag >= 0 && !row.image.nulls[member.null_flag]};
    }
    return values;
}

pg::Value EntryConverter::object_of(const Values& values, bool only_key) const {
    JsonbParseState* state = nullptr;
    pushJsonbValue(&state, WJB_BEGIN_OBJECT, nullptr);
    for (std::size_t i = 0; i < members_.size(); ++i) {
        const catalog::StoredColumn& column = *members_[i].column;
        if (!values.members[i].is_shown || (only_key && column.key_position == 0)) {
            continue;
        }
        JsonbValue part{};
        part.type = jbvString;
        part.val.string = {static_cast<int>(column.name.size()), const_cast<char*>(column.name.c_str())};
        pushJsonbValue(&state, WJB_KEY, &part);
        part.type = jbvNull;
        if (values.members[i].place >= 0 && (only_key || !values.members[i].is_stand_in)) {
            JsonbToJsonbValue(DatumGetJsonbP(values.members[i].json), &part);
        }
        pushJsonbValue(&state, WJB_VALUE, &part);
    }
    return {JSONBOID, JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, nullptr)))};
}

EntryJson EntryConverter::convert(const Entry& entry) {
    const pg::Value no_row(JSONBOID, 0, true);
    EntryJson json{no_row, no_row, no_row, {TEXTARRAYOID, 0, true}};
    Values last;
    if (entry.before) {
        last = values_of(entry.before, entry, nullptr);
        json.old_row = object_of(last, false);
    }
    if (entry.after) {
        last = values_of(entry.after, entry, entry.before ? &last : nullptr);
        json.new_row = object_of(last, false);
    }
    json.key = object_of(last, true);
    if (entry.operation == capture::operation::update) {
        Strings changed;
        for (const Member& member : members_) {
            if (member.column->original_of == 0 && has_changed(member, entry)) {
                changed.push_back(member.column->name);
            }
        }
        json.changed_columns = changed;
    }
    return json;
}

} // namespace cdc::store::audit
