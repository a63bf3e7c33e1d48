#include "pg/attached_code.hpp"

#include "pg/compat.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/query.hpp"
#include "pg/relation.hpp"
#include "pg/trust.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "utils/regproc.h"
}

namespace cdc::pg {
namespace {

constexpr StringView path_hint_start = "Qualify the name in the function";

using FunctionVisitor = FunctionRef<void(Oid)>;

bool visit_functions(Node* node, void* visitor) {
    const auto visit = [](Oid function, void* each) {
        guard([&] { (*static_cast<FunctionVisitor*>(each))(function); });
        return false;
    };
    return node != nullptr &&
           (check_functions_in_node(node, visit, visitor) || compat::walk_expression(node, visit_functions, visitor));
}

// The roles that can create in a schema; InvalidOid stands for PUBLIC.
Vector<Row> creators_in(Oid schema) {
    const RunAs reader_of_catalog(BOOTSTRAP_SUPERUSERID);
    return query(R"(
        SELECT CASE role WHEN 'pg_database_owner'::regrole THEN (SELECT datdba FROM pg_database WHERE oid = $2) ELSE role END
        FROM pg_namespace n, LATERAL (SELECT nspowner UNION SELECT grantee FROM aclexplode(nspacl)
                                      WHERE privilege_type = 'CREATE') r (role)
        WHERE n.oid = $1)",
                 {Reference{schema}, Reference{MyDatabaseId}}, {.see = See::latest, .keep_plan = true});
}

bool is_closed_to_others(Oid schema) {
    return std::ranges::all_of(creators_in(schema), [](const Row& role) {
        return role.get<Oid>(0) != InvalidOid && is_trusted(role.get<Oid>(0));
    });
}

} // namespace

void AttachedCode::add_function(Oid function, FunctionRef<String()> user) {
    HeapTuple entry = function < FirstNormalObjectId ? nullptr : SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (entry == nullptr) {
        return;
    }
    const auto* facts = reinterpret_cast<Form_pg_proc>(GETSTRUCT(entry));
    if (facts->prolang != ClanguageId && facts->prolang != INTERNALlanguageId) {
        bool sets_nothing = true;
        const Datum settings = SysCacheGetAttr(PROCOID, entry, Anum_pg_proc_proconfig, &sets_nothing);
        const auto is_path = [](const String& setting) { return setting.view().starts_with("search_path="); };
        if (sets_nothing || std::ranges::none_of(from_datum<Strings>(settings), is_path)) {
            uses_.push_back({user(), function, facts->prosecdef ? facts->proowner : InvalidOid});
        }
    }
    ReleaseSysCache(entry);
}

void AttachedCode::add_expression(const char* stored, FunctionRef<String()> user) {
    const auto add_each = [&](Oid function) { add_function(function, user); };
    FunctionVisitor visitor = add_each;
    visit_functions(static_cast<Node*>(stringToNode(stored)), &visitor);
}

void AttachedCode::add(Relation table) {
    const auto on_table = [&](const char* kind, const char* name) {
        return text("{} \"{}\" on {}", kind, name, display_name(table->rd_id));
    };
    // Any lookup in the catalog may free the relation's own description of its triggers.
    TriggerDesc* triggers = CopyTriggerDesc(table->trigdesc);
    for (int i = 0; triggers != nullptr && i < triggers->numtriggers; ++i) {
        const Trigger& trigger = triggers->triggers[i];
        const auto user = [&] { return on_table("trigger", trigger.tgname); };
        add_function(trigger.tgfoid, user);
        if (trigger.tgqual != nullptr) {
            add_expression(trigger.tgqual, user);
        }
    }
    FreeTriggerDesc(triggers);
    const List* indexes = RelationGetIndexList(table);
    for (int i = 0; i < list_length(indexes); ++i) {
        const Oid index = list_nth_oid(indexes, i);
        HeapTuple entry = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
        for (const AttrNumber part : {Anum_pg_index_indexprs, Anum_pg_index_indpred}) {
            bool is_absent = true;
            const Datum stored = entry == nullptr ? 0 : SysCacheGetAttr(INDEXRELID, entry, part, &is_absent);
            if (!is_absent) {
                add_expression(from_datum<String>(stored).c_str(),
                               [&] { return on_table("index", get_rel_name(index)); });
            }
        }
        if (entry != nullptr) {
            ReleaseSysCache(entry);
        }
    }
    if (const TupleConstr* constraints = table->rd_att->constr; constraints != nullptr) {
        for (const ConstrCheck& check : std::span(constraints->check, constraints->num_check)) {
            add_expression(check.ccbin, [&] { return on_table("constraint", check.ccname); });
        }
        for (const AttrDefault& value : std::span(constraints->defval, constraints->num_defval)) {
            add_expression(value.adbin,
                           [&] { return on_table("column", get_attname(table->rd_id, value.adnum, false)); });
        }
    }
}

void AttachedCode::choose_path() {
    if (!path_.empty()) {
        return;
    }
    const InContext scope(memory_);
    Set<Oid> own_schemas;
    for (const Use& use : uses_) {
        own_schemas.insert(get_func_namespace(use.function));
    }
    const LocalSettings settings;
    use_own_search_path(settings, own_schemas);
    const List* wanted = fetch_search_path(false);
    Strings path{"pg_catalog"};
    for (int i = 0; i < list_length(wanted); ++i) {
        if (const Oid schema = list_nth_oid(wanted, i); schema != PG_CATALOG_NAMESPACE && !isAnyTempNamespace(schema)) {
            (is_closed_to_others(schema) ? path : left_out_).emplace_back(quote_identifier(get_namespace_name(schema)));
        }
    }
    path.emplace_back("pg_temp");
    path_ = join(path);
}

bool AttachedCode::lacks_schemas() {
    if (!empty()) {
        choose_path();
    }
    return !left_out_.empty();
}

bool AttachedCode::has_definer_above(Oid role) const {
    return std::ranges::any_of(
        uses_, [role](const Use& use) { return use.definer != InvalidOid && !has_privs_of_role(role, use.definer); });
}

void AttachedCode::run_under_path(FunctionRef<void()> body) {
    if (!security::has(security::run_as)) {
        body();
        return;
    }
    choose_path();
    const LocalSettings settings;
    settings.set("search_path", path_.c_str());
    if (ErrorData* error = catch_error(body)) {
        if (is_unknown_name(*error) &&
            (error->hint == nullptr || !StringView(error->hint).starts_with(path_hint_start))) {
            explain(*error);
        }
        ReThrowError(error);
    }
}

// The error's context has the name of each function that was running.
void AttachedCode::explain(ErrorData& error) const {
    const StringView context = error.context == nullptr ? "" : error.context;
    const auto was_running = [&](const Use& use) {
        const char* name = get_func_name(use.function);
        return context.find(text("{}(", name).view()) != StringView::npos ||
               context.find(text("{}\"", name).view()) != StringView::npos;
    };
    const auto found = std::ranges::find_if(uses_, was_running);
    if (found == uses_.end()) {
        return;
    }
    error.message = pstrdup(text("{} failed: {}", found->user, error.message).c_str());
    String detail = text("The search_path was {}.", path_);
    if (!left_out_.empty()) {
        detail += text(" It leaves out {}, where other roles can create objects.", join(left_out_));
    }
    error.detail = pstrdup(detail.c_str());
    error.hint = pstrdup(text("{}, or give that a path with ALTER FUNCTION {} SET search_path = ....", path_hint_start,
                              format_procedure_qualified(found->function))
                             .c_str());
}

bool is_unknown_name(const ErrorData& error) {
    return error.internalquery != nullptr &&
           contains(std::array{ERRCODE_UNDEFINED_FUNCTION, ERRCODE_UNDEFINED_TABLE, ERRCODE_UNDEFINED_OBJECT},
                    error.sqlerrcode);
}

} // namespace cdc::pg
