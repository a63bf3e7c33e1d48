#include "model/declare/declare.hpp"

#include "catalog/restore.hpp"
#include "generated/generate.hpp"
#include "generated/new_objects.hpp"
#include "model/base/flat_definition.hpp"
#include "model/declare/create.hpp"
#include "model/declare/define.hpp"
#include "model/declare/implied_inputs.hpp"
#include "model/declare/redefine.hpp"
#include "pg/error.hpp"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace cdc::model {
namespace {

class ModelDeclarer final : public catalog::Declarer {
public:
    ModelDeclarer(const Request& request, const QualifiedName& table, Vector<ObjectId>* deferred)
        : request_(request), table_(table), deferred_(deferred) {}

private:
    catalog::Object create() override {
        request_.check_publications();
        const std::optional<Leftovers> leftovers = Leftovers::at(table_, request_.kind);
        if (leftovers) {
            generated::require_schema(table_.schema);
        }
        return leftovers && leftovers->definition() ? revive(*leftovers)
                                                    : create_model(request_, table_, leftovers, deferred_);
    }

    // A model that cdc_drop has left goes on as it was, and is recomputed.
    catalog::Object revive(const Leftovers& leftovers) {
        catalog::Object model{.name = object_name(table_),
                              .kind = request_.kind,
                              .options = {},
                              .last_error = {},
                              .definition = *leftovers.definition()};
        catalog::insert_object(model);
        leftovers.give_to(model.id);
        const Definition earlier = Definition::of(model);
        const Definition definition = define_again(model, request_, earlier);
        if (leftovers.has_rows() && !request_.arguments.flag("replace")) {
            const ErrorData* error =
                pg::attempt([&] { to_flat(earlier).require_same(to_flat(definition), model.display(), ""); });
            if (error != nullptr) {
                leftovers.refuse("It has the rows of another definition, which replace => true would recompute.");
            }
        }
        redefine(model, earlier, definition);
        return catalog::get_object(model.id);
    }

    bool replace(catalog::Object& model) override {
        if (!request_.arguments.flag("replace")) {
            return false;
        }
        const Definition earlier = Definition::of(model);
        const Definition definition = define_again(model, request_, earlier);
        if (!mean_the_same(earlier, definition) || !is_sound(model, objects_read(definition)) ||
            !earlier.state.unconverted_sources.empty() || !earlier.state.former_inputs.empty()) {
            redefine(model, earlier, definition);
        }
        return true;
    }

    void require_same(const catalog::Object& model) override {
        const Definition earlier = Definition::of(model);
        to_flat(earlier).require_same(
            to_flat(define_again(model, request_, earlier)), model.display(),
            request_.arguments.has("replace")
                ? "Pass replace => true to redefine it."
                : "Pass dry_run => true to get the calls, and run this model's with replace => true.");
    }

    const Request& request_;
    const QualifiedName& table_;
    Vector<ObjectId>* deferred_;
};

catalog::Object declare_one(const Request& request, Vector<ObjectId>* deferred) {
    catalog::put_in_service();
    const QualifiedName table = table_name(request.name);
    return ModelDeclarer(request, table, deferred).declare(object_name(table), request.kind);
}

} // namespace

QualifiedName table_name(const String& written) {
    const Strings parts = pg::parse_name(written);
    if (parts.size() > 2) {
        pg::fail(ERRCODE_INVALID_NAME, text("\"{}\" is not a table's name", written),
                 {.hint = "Write it as 'schema.table'."});
    }
    QualifiedName name{parts.front(), parts.back()};
    if (parts.size() == 1) {
        name.schema = get_namespace_name(RangeVarGetCreationNamespace(makeRangeVar(nullptr, name.name.data(), -1)));
    }
    if (name.schema.view().starts_with("pg_") || name.schema == catalog::schema) {
        pg::fail(ERRCODE_INVALID_SCHEMA_NAME, text("a model cannot be in schema \"{}\"", name.schema),
                 {.hint = "Name a schema of your own, as in 'dw.dim_customer'."});
    }
    return name;
}

String object_name(const QualifiedName& table) {
    const pg::LocalSettings settings;
    pg::pin_syntax(settings);
    return quote_qualified_identifier(table.schema.c_str(), table.name.c_str());
}

catalog::Object declare(const Request& request) {
    return declare_one(request, nullptr);
}

bool is_declared_by(const catalog::Object& model, const Request& request) {
    const Definition earlier = Definition::of(model);
    return mean_the_same(earlier, define_again(model, request, earlier));
}

bool is_sound(const catalog::Object& model, const Vector<ObjectId>& reads) {
    const Vector<ObjectId> noted = catalog::dependencies_of(model.id);
    return model.last_error.empty() &&
           Set<ObjectId>(reads.begin(), reads.end()) == Set<ObjectId>(noted.begin(), noted.end());
}

void declare_together(const Vector<Request>& requests) {
    Vector<ObjectId> created;
    for (std::size_t i = 0; i < requests.size(); ++i) {
        generated::as_one_of_many([&] { declare_one(requests[i], &created); });
        if (i + 1 == requests.size() || requests[i + 1].kind != requests[i].kind) {
            add_implied_inputs(created);
            created.clear();
        }
    }
}

} // namespace cdc::model
