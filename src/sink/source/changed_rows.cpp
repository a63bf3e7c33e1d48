#include "sink/source/changed_rows.hpp"

#include "catalog/relations.hpp"
#include "catalog/sink_marks.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "sink/source/source.hpp"

extern "C" {
#include "commands/trigger.h"
#include "pgtime.h"
#include "utils/bytea.h"
#include "utils/float.h"
}

namespace cdc::sink {
namespace {

using Action = catalog::SinkMark::Action;
using Key = Vector<std::optional<String>>;

// A model's own pass runs under pinned formats, and pinning them for each row would cost more than its mark.
bool has_pinned_formats() {
    return DateStyle == USE_ISO_DATES && IntervalStyle == INTSTYLE_POSTGRES && extra_float_digits > 0 &&
           bytea_output == BYTEA_OUTPUT_HEX && StringView(pg_get_timezone_name(session_timezone)) == "UTC";
}

// What holds for one statement. A sink that is added waits for the statement's lock on the table.
class Marker {
public:
    explicit Marker(Relation table) : model_(catalog::find_user(table->rd_id, catalog::role::table)) {
        const std::optional<catalog::Object> model = catalog::find_object(model_);
        for (const ObjectId sink : model && model->is_model() ? catalog::sinks_of(model_) : Vector<ObjectId>()) {
            // Only this transaction's own mark will do, since a shipment may take any other without seeing these rows.
            if (!catalog::has_marked(sink, model_, Action::replace)) {
                sinks_.push_back(sink);
            }
        }
        if (!sinks_.empty() && !find_key(table, row_key(*model))) {
            mark({.action = Action::replace});
            sinks_.clear();
        }
    }

    bool has_sinks() const { return !sinks_.empty(); }

    void mark_rows(TupleTableSlot* row, TupleTableSlot* new_row) {
        std::optional<pg::LocalSettings> settings;
        if (depends_on_formats_ && !has_pinned_formats()) {
            settings.emplace().pin_formats();
        }
        const catalog::SinkMark first{.action = Action::changed, .key = key_of(row)};
        mark(first);
        if (new_row != nullptr) {
            if (const catalog::SinkMark second{.action = Action::changed, .key = key_of(new_row)};
                second.key != first.key) {
                mark(second);
            }
        }
    }

private:
    struct KeyColumn {
        AttrNumber number;
        FmgrInfo output;
    };

    // It fails while the table is being given another key.
    bool find_key(Relation table, const Strings& names) {
        constexpr std::array plain_types{INT2OID, INT4OID, INT8OID, NUMERICOID, TEXTOID, VARCHAROID, UUIDOID};
        for (const String& name : names) {
            KeyColumn column{get_attnum(table->rd_id, name.c_str()), {}};
            if (column.number == InvalidAttrNumber) {
                return false;
            }
            const Oid type = TupleDescAttr(table->rd_att, column.number - 1)->atttypid;
            Oid function = InvalidOid;
            bool is_varlena = false;
            getTypeOutputInfo(type, &function, &is_varlena);
            fmgr_info(function, &column.output);
            depends_on_formats_ |= !contains(plain_types, static_cast<int>(type));
            key_.push_back(column);
        }
        return true;
    }

    Key key_of(TupleTableSlot* row) {
        Key key;
        key.reserve(key_.size());
        for (KeyColumn& column : key_) {
            bool is_null = false;
            const Datum value = slot_getattr(row, column.number, &is_null);
            key.push_back(is_null ? std::nullopt : std::optional<String>(OutputFunctionCall(&column.output, value)));
        }
        return key;
    }

    void mark(const catalog::SinkMark& mark) const {
        for (const ObjectId sink : sinks_) {
            catalog::mark_for_sink(sink, model_, mark);
        }
    }

    ObjectId model_;
    Vector<ObjectId> sinks_;
    Vector<KeyColumn> key_;
    bool depends_on_formats_ = false;
};

} // namespace

bool mark_changed_row(FunctionCallInfo call) {
    const auto* trigger = reinterpret_cast<TriggerData*>(call->context);
    if (!CALLED_AS_TRIGGER(call) || !TRIGGER_FIRED_AFTER(trigger->tg_event) ||
        !TRIGGER_FIRED_FOR_ROW(trigger->tg_event)) {
        pg::fail(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "cdc.mark_row() can only run as an AFTER ROW trigger");
    }
    const bool is_first = call->flinfo->fn_extra == nullptr;
    if (is_first) {
        const pg::InContext statement(call->flinfo->fn_mcxt);
        call->flinfo->fn_extra = pg::make<Marker>(trigger->tg_relation);
    }
    auto* marker = static_cast<Marker*>(call->flinfo->fn_extra);
    if (!marker->has_sinks()) {
        return false;
    }
    marker->mark_rows(trigger->tg_trigslot, TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newslot : nullptr);
    return is_first;
}

} // namespace cdc::sink
