#include "store/lifecycle/enable_schema.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/relations.hpp"
#include "catalog/restore.hpp"
#include "generated/new_objects.hpp"
#include "store/lifecycle/followed_schemas.hpp"
#include "store/lifecycle/following.hpp"
#include "store/lifecycle/request.hpp"
#include "store/lifecycle/skipped_tables.hpp"
#include "store/load/load.hpp"
#include "store/schema/method.hpp"
#include "store/schema/task.hpp"

extern "C" {
#include "catalog/pg_namespace.h"
}

namespace cdc::store {
namespace {

Vector<Oid> tables_in(Oid schema) {
    const Vector<pg::Row> rows = catalog::query(R"(
        SELECT oid FROM pg_class WHERE relnamespace = $1 AND relkind IN ('r', 'p', 'f') AND NOT relispartition
        ORDER BY relname)",
                                                {pg::Reference{schema}});
    Vector<Oid> tables;
    for (const pg::Row& row : rows) {
        tables.push_back(row.get<Oid>(0));
    }
    return tables;
}

void require_schema_owner(Oid schema) {
    pg::require_owner(GetSysCacheOid1(NAMESPACEOID, Anum_pg_namespace_nspowner, ObjectIdGetDatum(schema)),
                      text("schema {}", get_namespace_name(schema)));
}

// Unless the schema is followed, no later table can give a name its meaning, so the name is likely a mistake.
void check_names_in_schema(const SchemaRequest& request) {
    const char* schema = get_namespace_name(request.schema);
    for (const String& name : request.except_tables.value_or(Strings())) {
        if (get_relname_relid(name.c_str(), request.schema) == InvalidOid) {
            pg::fail(ERRCODE_UNDEFINED_TABLE,
                     text("except_tables names \"{}\", which schema {} does not have", name, schema),
                     {.hint = "Only with follow => true can it name a table that is yet to come."});
        }
    }
    const Vector<Oid> tables = tables_in(request.schema);
    const EnableRequest& options = request.options;
    for (const auto& [argument, names] : {std::pair{"key_columns", options.key_columns.value_or(Strings())},
                                          {"captured_columns", options.captured_columns.value_or(Strings())},
                                          {"excluded_columns", options.excluded_columns},
                                          {"ignore_changes_to", options.ignore_changes_to}}) {
        for (const String& name : names) {
            if (std::ranges::none_of(tables, [&](Oid table) { return get_attnum(table, name.c_str()) > 0; })) {
                pg::report(WARNING, ERRCODE_UNDEFINED_COLUMN,
                           text("{} names column \"{}\", which no table of schema {} has", argument, name, schema));
            }
        }
    }
}

class SchemaCall {
public:
    explicit SchemaCall(const SchemaRequest& request)
        : request_(request), before_(find_followed_schema(request.schema)),
          follows_(request.follow.value_or(before_.has_value())),
          except_tables_(request.except_tables.value_or(before_ ? before_->except_tables : Strings())) {}

    Vector<SchemaOutcome> run() const {
        if (follows_ && (request_.follow || request_.except_tables)) {
            require_schema_owner(request_.schema);
            catalog::put_in_service();
            follow_schema(request_.schema, request_.options, except_tables_);
        }
        if (!follows_) {
            check_names_in_schema(request_);
        }
        Vector<SchemaOutcome> outcomes = list_tables();
        if (before_ && !follows_) {
            require_schema_owner(request_.schema);
            end_following(before_->name);
            catalog::log_admin_call("cdc_enable_schema", before_->name);
        }
        // Tables that are locked together are loaded as of one instant.
        for (const auto& [table, name, skipped] : outcomes) {
            if (!skipped && get_rel_relkind(table) != RELKIND_FOREIGN_TABLE && pg::acts_for(pg::owner_of(table)) &&
                catalog::find_user(table, catalog::role::source) == 0) {
                method_named(request_.options.capture).lock_source(table);
            }
        }
        const Lsn stamp = draw_load_stamp();
        for (SchemaOutcome& outcome : outcomes) {
            if (!outcome.skipped) {
                enable_one(outcome, stamp);
            }
        }
        return outcomes;
    }

private:
    Vector<SchemaOutcome> list_tables() const {
        Vector<SchemaOutcome> outcomes;
        for (const Oid table : tables_in(request_.schema)) {
            if (!(follows_ || before_) || is_application_table(table) || extension_of(table)) {
                outcomes.push_back({table, {}, reason_to_skip(table)});
            }
        }
        return outcomes;
    }

    std::optional<String> reason_to_skip(Oid table) const {
        if (contains(except_tables_, pg::name_of(table).name)) {
            return in_except_tables;
        }
        if (is_captured(table)) {
            return std::nullopt;
        }
        if (const std::optional<String> extension = extension_of(table)) {
            return text("it belongs to extension {}", *extension);
        }
        return before_ ? reason_left_uncaptured(table) : std::nullopt;
    }

    // A call that leaves out the arguments of a followed schema doesn't let its excluded columns in.
    EnableRequest request_for(Oid table) const {
        EnableRequest request = request_.options;
        request.source = table;
        request.call = "cdc_enable_schema";
        if (follows_ || before_) {
            request.standing_exclusions = (before_ ? before_->options : request).excluded_columns;
        }
        return narrowed(request);
    }

    void enable_one(SchemaOutcome& outcome, Lsn stamp) const {
        const Oid table = outcome.source;
        ErrorData* error = generated::attempt_without_new_locks(
            [&] { outcome.capture_instance = enable_table(request_for(table), stamp).name; });
        if (error == nullptr) {
            return;
        }
        if (!is_about_table(error->sqlerrcode)) {
            ReThrowError(error);
        }
        outcome.skipped = error->message;
        if (follows_ && pg::acts_for(pg::owner_of(table)) && !is_captured(table)) {
            note_skip(table, {reason_in(*error, table), GetCurrentTimestamp()});
            if (error->sqlerrcode == ERRCODE_DUPLICATE_OBJECT) {
                enable_under_free_names(outcome);
            }
        }
    }

    static void enable_under_free_names(SchemaOutcome& outcome) {
        capture_followed_tables({outcome.source});
        if (is_captured(outcome.source)) {
            outcome.capture_instance =
                catalog::get_object(catalog::find_user(outcome.source, catalog::role::source)).name;
            outcome.skipped.reset();
        }
    }

    const SchemaRequest& request_;
    std::optional<FollowedSchema> before_;
    bool follows_;
    Strings except_tables_;
};

} // namespace

Vector<SchemaOutcome> enable_schema(const SchemaRequest& request) {
    check_options(request.options);
    task_to_join(request.options.task);
    return SchemaCall(request).run();
}

} // namespace cdc::store
