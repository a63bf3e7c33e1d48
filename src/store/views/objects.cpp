#include "store/views/objects.hpp"

#include "core/names.hpp"
#include "pg/error.hpp"
#include "store/schema/constant_key.hpp"
#include "store/views/feed_queries.hpp"
#include "generated/generate.hpp"
#include "store/views/grants.hpp"
#include "store/views/leftovers.hpp"
#include "store/views/row_security.hpp"
#include "store/schema/tables.hpp"
#include "store/schema/task.hpp"
#include "store/views/view_queries.hpp"
#include "store/views/as_of.hpp"
#include "store/schema/method.hpp"
#include "store/views/gate.hpp"
#include "store/views/derived_views.hpp"
#include "generated/comments.hpp"

namespace cdc::store {
namespace {

using catalog::Instance;

struct View {
    const char* role;
    QualifiedName name;
    Sql (*query)(const Instance&, bool is_protected);
    const char* comment;
};

template <Sql (*Query)(const Instance&), Shown Rows>
Sql over_versions(const Instance& instance, bool is_protected) {
    return is_protected ? visible_rows(instance, Sql("(") + Query(instance) + ")", Rows) : Query(instance);
}

template <Sql (*Query)(const Instance&, const Sql& log)>
Sql over_log(const Instance& instance, bool is_protected) {
    return Query(instance, is_protected ? visible_log(instance) : Sql(pg::name_of(instance.log_table)));
}

Sql over_derived_versions(const Instance& instance, bool is_protected) {
    return derived_history_query(instance,
                                 over_versions<history_query, Shown::applied_versions>(instance, is_protected));
}

Strings live_names(const Instance& instance) {
    return instance.live_names();
}

struct Function {
    const char* role;
    QualifiedName name;
    QualifiedName type;
    const char* reads; // the role of a view
    Sql header_columns;
    Strings (*columns)(const Instance&);
    Sql arguments;
    Sql attributes;
    Sql (*query)(const Instance&, const QualifiedName& view);
    const char* comment;
};

// What an instance's options call for.
struct Plan {
    explicit Plan(const catalog::Object& object) : task(naming_task(object)), stem(object.options.text("view_name")) {
        const bool live = object.options.flag("live_views");
        const bool history = object.options.flag("history");
        const auto in_feed = [&](const char* prefix, const char* suffix) {
            return QualifiedName{catalog::schema, generated_name(prefix, object.name, suffix)};
        };
        views.push_back({role::current_view, shown("current"), over_versions<current_query, Shown::current_rows>,
                         "The rows of {} as last applied"});
        views.push_back({role::changes_view, shown("changes"), over_log<changes_query>, "Each retained change to {}"});
        views.push_back({role::feed_view, in_feed("", "_ct"), over_log<feed_query>,
                         "The changes to {}, as SQL Server's change table shows them"});
        if (live) {
            views.push_back({role::live_view, shown("live"), over_versions<live_query, Shown::live_rows>,
                             "The rows of {} now, unapplied changes included"});
        }
        if (object.options.has("transform")) {
            add_beside_transform(object);
        } else if (history) {
            views.push_back({role::history_view, shown("history"),
                             over_versions<history_query, Shown::applied_versions>,
                             "Every applied version of the rows of {}"});
            views.push_back({role::live_history_view, live ? shown("live_history") : internal("live_history"),
                             over_versions<live_history_query, Shown::live_versions>,
                             "Every version of the rows of {}, unapplied ones included"});
            functions.push_back({role::as_of_type,
                                 shown("as_of"),
                                 internal("row"),
                                 role::live_history_view,
                                 {},
                                 live_names,
                                 "as_of timestamptz",
                                 "STABLE PARALLEL SAFE",
                                 as_of_query,
                                 "The rows of {} at an instant"});
        }
        // Volatile, so that they see a horizon that the calling statement has just published.
        const Sql range = "from_lsn bigint, to_lsn bigint, row_filter_option text DEFAULT 'all'";
        functions.push_back({role::all_changes_type, in_feed("fn_cdc_get_all_changes_", ""), internal("change"),
                             role::feed_view, all_changes_headers(), feed_names, range, "VOLATILE", all_changes_query,
                             "Each change to {} in a range of LSNs, in order"});
        if (object.options.flag("supports_net_changes")) {
            functions.push_back({role::net_changes_type, in_feed("fn_cdc_get_net_changes_", ""), internal("net_change"),
                                 role::feed_view, net_changes_headers(), feed_names, range, "VOLATILE",
                                 net_changes_query, "The net change to each key of {} in a range of LSNs"});
        }
    }

    // The function may run the transform's query as its owner, which no parallel plan can.
    void add_beside_transform(const catalog::Object& object) {
        const auto beside = [&](const char* suffix) {
            return QualifiedName{object.options.text("schema_name"),
                                 generated_name("", object.options.text("table_name"), suffix)};
        };
        views.push_back(
            {role::history_view, beside("_history"), over_derived_versions, "Every applied version of the rows of {}"});
        functions.push_back({role::as_of_type, beside("_as_of"), internal("row"), role::history_view, Sql(),
                             derived_columns, "as_of timestamptz", "STABLE", derived_as_of_query,
                             "The rows of {} at an instant"});
    }

    // The history view first.
    Vector<QualifiedName> applied_views() const {
        Vector<QualifiedName> names;
        for (const StringView wanted : {role::history_view, role::current_view}) {
            if (const auto view = std::ranges::find(views, wanted, &View::role); view != views.end()) {
                names.push_back(view->name);
            }
        }
        return names;
    }

    QualifiedName shown(const char* view) const { return view_name(task, stem, view); }
    QualifiedName internal(const char* part) const { return internal_name(task, stem, part); }

    catalog::Object task;
    String stem;
    Vector<View> views;
    Vector<Function> functions;
};

const char* name_hint(const catalog::Object& object, const QualifiedName& name) {
    if (object.options.has("transform")) {
        return "Choose another name for the transform.";
    }
    return name.schema == catalog::schema
               ? "Choose another name with capture_instance => '...'."
               : "Choose another stem for the views with view_name => '...', or another task.";
}

String subject_of(const catalog::Object& object) {
    return object.options.has("transform") ? object.display() : object.name;
}

bool shows_applied_rows(const View& view) {
    return contains(std::array{role::current_view, role::history_view}, StringView(view.role));
}

void define(const View& view, const catalog::Object& object, const Instance& instance, bool is_protected) {
    const Sql query = view.query(instance, is_protected);
    generated::define_view(instance.id, view.role, instance.owner(), view.name,
                           shows_applied_rows(view) ? gated(object, query) : query,
                           text(view.comment, subject_of(object)));
    const Oid relation = catalog::find_relation(instance.id, view.role);
    comment_on_headers(relation);
    generated::copy_column_comments(instance.source, relation);
}

// Passes over the views that a user has dropped.
void redefine_views(const Plan& plan, const catalog::Object& object, const Instance& instance, bool is_protected,
                    FunctionRef<bool(const View&)> is_wanted) {
    for (const View& view : plan.views) {
        if (is_wanted(view) && catalog::find_relation(instance.id, view.role) != InvalidOid) {
            define(view, object, instance, is_protected);
        }
    }
}

void define(const Function& function, const catalog::Object& object, const Instance& instance, bool stub) {
    const Oid type = catalog::find_relation(instance.id, function.role);
    const Oid view = catalog::find_relation(instance.id, function.reads);
    const Sql query = stub ? generated::stub_query(type) : function.query(instance, pg::name_of(view));
    generated::define_function(type, function.name, function.arguments, function.attributes, query,
                               text(function.comment, subject_of(object)));
}

void create_type(const Function& function, const Instance& instance) {
    Vector<Sql> columns;
    if (!function.header_columns.empty()) {
        columns.push_back(function.header_columns);
    }
    for (const String& name : function.columns(instance)) {
        const auto stored = std::find_if(instance.columns.begin(), instance.columns.end(),
                                         [&](const auto& c) { return c.name == name; });
        columns.push_back(stored->column().declaration());
    }
    generated::create_relation(
        instance.id, function.role, instance.owner(), function.type,
        sql("CREATE TYPE {type} AS ({columns})", {{"type", function.type}, {"columns", join(columns)}}),
        text("A row of {}", function.name.display()));
}

// A user may have dropped the function, its type or its view.
bool exists(const Function& function, ObjectId instance) {
    const Oid type = catalog::find_relation(instance, function.role);
    return type != InvalidOid && generated::function_returning(type) != InvalidOid &&
           catalog::find_relation(instance, function.reads) != InvalidOid;
}

bool is_function_name(const QualifiedName& name) {
    return !catalog::query("SELECT FROM pg_proc WHERE proname = $1::name AND pronamespace = $2",
                           {name.name, pg::Reference{get_namespace_oid(name.schema.c_str(), false)}})
                .empty();
}

void require_free_function_name(const catalog::Object& object, const QualifiedName& name) {
    if (is_function_name(name)) {
        pg::fail(ERRCODE_DUPLICATE_FUNCTION, text("the name {} is already taken", name.display()),
                 {.hint = name_hint(object, name)});
    }
}

bool has_columns(Oid type, const Function& function, const Instance& instance) {
    Strings names;
    for (const pg::Column& column : pg::columns_of(type)) {
        const catalog::StoredColumn* stored = instance.find_column(column.name);
        if (!column.name.view().starts_with("__$")) {
            names.push_back(stored != nullptr && stored->type == column.type ? column.name : String());
        }
    }
    return names == function.columns(instance);
}

// Views and functions are taken over, so that grants and users' views stay. They let go of the old tables.
void adopt(const Leftovers& leftovers, const Plan& plan, const catalog::Object& object, const Instance& instance) {
    for (const Function& function : plan.functions) {
        if (const Oid type = leftovers.find(function.type); get_rel_relkind(type) == RELKIND_COMPOSITE_TYPE) {
            catalog::add_relation(instance.id, function.role, type);
            has_columns(type, function, instance)
                ? define(function, object, instance, true)
                : generated::drop_relations({{type, instance.id, function.role}}, false);
        }
    }
    for (const View& view : plan.views) {
        if (const Oid relation = leftovers.find(view.name); get_rel_relkind(relation) == RELKIND_VIEW) {
            catalog::add_relation(instance.id, view.role, relation);
            generated::stub_view(relation);
        }
    }
}

} // namespace

void create_objects(const catalog::Object& object, Instance& instance, Oid owner) {
    const Plan plan(object);
    const Leftovers leftovers(plan.task, plan.stem, object.name, owner);
    leftovers.set_rows_aside(plan.applied_views(), subject_of(object));
    adopt(leftovers, plan, object, instance);
    for (const View& view : plan.views) {
        if (catalog::find_relation(instance.id, view.role) == InvalidOid) {
            generated::require_free_name(view.name, name_hint(object, view.name));
        }
    }
    const auto free_name = [&](const char* part) {
        QualifiedName name = plan.internal(part);
        leftovers.drop_table(name);
        generated::require_free_name(name, name_hint(object, name));
        return name;
    };
    create_tables(object, instance, owner, free_name);
    method_of(instance).create_tables(instance, free_name);
    catalog::save_instance(instance);
    const bool is_protected = needs_protection(object, instance);
    for (const View& view : plan.views) {
        define(view, object, instance, is_protected);
    }
    set_protection(instance, is_protected);
    for (const Function& function : plan.functions) {
        if (catalog::find_relation(instance.id, function.role) == InvalidOid) {
            require_free_function_name(object, function.name);
            generated::require_free_name(function.type, name_hint(object, function.type));
            create_type(function, instance);
        }
        define(function, object, instance, false);
    }
}

bool is_stem_taken(const catalog::Object& object, Oid owner) {
    const Plan plan(object);
    const Leftovers leftovers(plan.task, plan.stem, object.name, owner);
    const auto is_taken = [&](const QualifiedName& name) {
        return name.schema != catalog::schema && pg::find_relation(name) != InvalidOid &&
               leftovers.find(name) == InvalidOid;
    };
    const auto is_function_taken = [&](const Function& function) {
        return is_taken(function.type) || (function.name.schema != catalog::schema && is_function_name(function.name) &&
                                           leftovers.find(function.type) == InvalidOid);
    };
    return is_taken(plan.internal("current")) ||
           std::any_of(plan.views.begin(), plan.views.end(), [&](const View& view) { return is_taken(view.name); }) ||
           std::any_of(plan.functions.begin(), plan.functions.end(), is_function_taken);
}

void stub_views(const catalog::Object& object, const Instance& instance) {
    const Plan plan(object);
    for (const Function& function : plan.functions) {
        if (exists(function, instance.id)) {
            define(function, object, instance, true);
        }
    }
    for (const View& view : plan.views) {
        if (const Oid relation = catalog::find_relation(instance.id, view.role); relation != InvalidOid) {
            generated::stub_view(relation);
        }
    }
}

bool has_as_of_columns(const Instance& instance) {
    const Oid type = catalog::find_relation(instance.id, role::as_of_type);
    return type == InvalidOid ||
           std::ranges::equal(pg::columns_of(type), derived_columns(instance), {}, &pg::Column::name);
}

void renew_as_of_type(const catalog::Object& object, const Instance& instance) {
    if (has_as_of_columns(instance)) {
        return;
    }
    const Plan plan(object);
    const Function& function = *std::ranges::find(plan.functions, StringView(role::as_of_type), &Function::role);
    generated::drop_relations({{catalog::find_relation(instance.id, function.role), instance.id, function.role}},
                              false);
    create_type(function, instance);
    define(function, object, instance, true);
}

void refresh_applied_views(const catalog::Object& object, const Instance& instance) {
    redefine_views(Plan(object), object, instance, needs_protection(object, instance),
                   [](const View& view) { return shows_applied_rows(view); });
}

void restore_views(const catalog::Object& object, const Instance& instance) {
    const Plan plan(object);
    const bool is_protected = has_protection(instance);
    bool has_restored = false;
    for (const View& view : plan.views) {
        if (catalog::find_relation(instance.id, view.role) == InvalidOid) {
            generated::require_free_name(view.name, "Rename or drop what has that name.");
            define(view, object, instance, is_protected);
            has_restored = true;
        }
    }
    for (const Function& function : plan.functions) {
        if (!exists(function, instance.id)) {
            require_free_function_name(object, function.name);
            if (catalog::find_relation(instance.id, function.role) == InvalidOid) {
                create_type(function, instance);
            }
            define(function, object, instance, false);
        }
    }
    if (has_restored) {
        set_protection(instance, is_protected);
    }
}

void refresh_views(const catalog::Object& object, const Instance& instance) {
    const Plan plan(object);
    const bool is_protected = needs_protection(object, instance);
    redefine_views(plan, object, instance, is_protected, [](const View&) { return true; });
    set_protection(instance, is_protected);
    for (const Function& function : plan.functions) {
        if (exists(function, instance.id)) {
            define(function, object, instance, false);
        }
    }
    grant_functions(instance.id, object.options.text("role_name"));
}

void refresh_history_views(const catalog::Object& object, const Instance& instance) {
    redefine_views(Plan(object), object, instance, has_protection(instance), [](const View& view) {
        return contains(std::array{role::history_view, role::live_history_view}, StringView(view.role));
    });
}

} // namespace cdc::store
