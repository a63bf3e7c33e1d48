#include "control/ddl/ddl_events.hpp"

#include "catalog/restore.hpp"
#include "catalog/version.hpp"
#include "control/ddl/ddl_end.hpp"
#include "control/ddl/ddl_notes.hpp"
#include "control/ddl/ddl_start.hpp"
#include "control/ddl/dropped_objects.hpp"
#include "control/ddl/extension_drop.hpp"
#include "control/ddl/followed_ddl.hpp"
#include "control/models/comments.hpp"
#include "model/declare/leftovers.hpp"
#include "pg/ddl.hpp"
#include "pg/error.hpp"
#include "store/ddl/follow.hpp"
#include "store/lifecycle/following.hpp"

extern "C" {
#include "commands/event_trigger.h"
}

namespace cdc::control {
namespace {

// Until the extension is updated, there is no table for the notes.
void follow_comment(StringView event, Node* statement) {
    if (!IsA(statement, CommentStmt) || !catalog::version_conflict().empty()) {
        return;
    }
    if (event == "ddl_command_start") {
        note_comment(statement);
    } else if (const Oid relation = commented_relation(statement); relation != InvalidOid) {
        spread_noted_comments(relation);
    }
}

bool on_event(StringView name, Node* statement) {
    follow_comment(name, statement);
    if (name == "ddl_command_start") {
        note_command(statement);
        before_command(statement);
        return false;
    }
    if (name == "table_rewrite") {
        return on_rewrite(statement);
    }
    return name == "sql_drop" ? follow_drops(statement) : after_command(statement);
}

} // namespace

bool on_ddl_event(FunctionCallInfo call) {
    if (!CALLED_AS_EVENT_TRIGGER(call)) {
        pg::fail(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED, "cdc.follow_ddl() can only run as an event trigger");
    }
    const auto* event = reinterpret_cast<EventTriggerData*>(call->context);
    if (StringView(event->event) == "ddl_command_start" && drops_extension(event->parsetree)) {
        let_views_outlast_extension();
    }
    if (pg::is_generating || !catalog::is_in_service()) {
        return false;
    }
    bool made_work = on_event_in_followed_schemas(event->event, event->parsetree);
    store::with_running_command(event->parsetree, [&] { made_work |= on_event(event->event, event->parsetree); });
    if (StringView(event->event) == "sql_drop") {
        forget_dropped_in_followed_schemas();
        model::forget_dropped_leftovers();
    }
    return made_work;
}

} // namespace cdc::control
