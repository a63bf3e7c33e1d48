#include "job/flow/flow.hpp"

#include "catalog/relations.hpp"
#include "job/flow/file_target.hpp"
#include "job/file/format.hpp"
#include "job/context/options.hpp"
#include "job/flow/table_target.hpp"
#include "job/flow/template_table.hpp"
#include "job/context/variables.hpp"
#include "generated/generate.hpp"

namespace cdc::job {
namespace {

constexpr double default_max_deleted = 0.5;

Flow::Mode mode_of(const catalog::Object& flow) {
    const bool has_file = flow.options.has("target_file");
    if (!flow.options.has("mode")) {
        return has_file ? Flow::Mode::replace : Flow::Mode::append;
    }
    Strings modes{"append", "replace", "upsert", "sync"};
    modes.resize(has_file ? 2 : modes.size());
    return static_cast<Flow::Mode>(std::find(modes.begin(), modes.end(), require_one_of(flow, "mode", modes)) -
                                   modes.begin());
}

void require_agreement(bool holds, const char* message) {
    if (!holds) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, message);
    }
}

// These options would do nothing. A flow that is stored with them still runs.
void require_options_to_count(const Flow& flow) {
    require_agreement(flow.mode == Flow::Mode::sync || flow.max_deleted == default_max_deleted,
                      "max_deleted needs mode => 'sync'");
    require_agreement(flow.matches_keys() || !flow.update_key_columns,
                      "update_key_columns needs mode => 'upsert' or 'sync'");
    require_agreement(!flow.has_file() || !flow.allow_publication, "allow_publication is for a target table");
}

} // namespace

Flow::Flow(const catalog::Object& object)
    : id(object.id), query(object.options.text("query")), target(object.options.text("target")),
      target_file(object.options.text("target_file")), file_format(text_option(object, "file_format")),
      mode(mode_of(object)),
      max_deleted(pg::from_datum<double>(pg::from_text(FLOAT8OID, object.options.text("max_deleted")))),
      key_columns(object.options.list("key_columns")), update_key_columns(object.options.flag("update_key_columns")),
      by_position(require_one_of(object, "match_columns", {"name", "position"}) == "position"),
      ignore_value(text_option(object, "ignore_value")), max_errors(integer_option(object, "max_errors")),
      makes_template(object.options.flag(template_option)),
      allow_publication(object.options.flag("allow_publication")) {
    std::transform(key_columns.begin(), key_columns.end(), key_columns.begin(), pg::parse_identifier);
    if (require_one_of(object, "on_error", {"fail", "skip"}) == "skip") {
        max_errors = max_errors.value_or(PG_INT64_MAX);
    } else {
        require_agreement(!max_errors, "max_errors needs on_error => 'skip'");
    }
    require_agreement(target.empty() != target_file.empty(), "a flow needs either a target or a target_file");
    require_agreement(has_file() || !file_format,
                      "file_format is for a target_file; a query reads with cdc.read_<format>");
    require_agreement(!has_file() || (key_columns.empty() && !ignore_value),
                      "key_columns and ignore_value are for a target table");
    require_agreement(!update_key_columns || !key_columns.empty(), "update_key_columns needs key_columns");
    require_agreement(max_deleted >= 0 && max_deleted <= 1, "max_deleted must be from 0 to 1");
}

void define_flow(catalog::Object& object) {
    if (const Flow asked(object); !asked.has_file() && find_target(asked) == InvalidOid) {
        object.options.set(template_option, true);
    }
    const Flow flow(object);
    require_options_to_count(flow);
    pg::dry_run([&] { check_flow(flow); });
    const pg::Select query = pg::describe_select(flow.query);
    if (!flow.has_file()) {
        prepare_target(flow, query.columns, Loss::none);
    }
    Vector<ObjectId> uses = objects_read_by(query);
    if (flow.file_format) {
        uses.push_back(get_named(*flow.file_format, catalog::kind::file_format).id);
    }
    catalog::set_dependencies(flow.id, uses);
}

void check_flow(const Flow& flow) {
    without_variables([&] {
        const pg::Select query = pg::describe_select(flow.query);
        pg::explain(query.text);
        if (flow.has_file()) {
            check_file_target(flow, query);
        } else {
            check_table_target(flow, query);
        }
    });
}

void run_flow(const Flow& flow, StepLog& log, const String& today, String& staged_file) {
    if (flow.max_errors) {
        log.allow_rejects(*flow.max_errors);
    }
    const pg::Select query = pg::describe_select(flow.query);
    if (flow.has_file()) {
        stage_file(flow, query, log, today, staged_file);
    } else {
        load_table(flow, query, log);
    }
    if (flow.mode == Flow::Mode::replace && log.counts.rejected > 0 && log.counts.inserted == 0) {
        pg::fail(ERRCODE_DATA_EXCEPTION, "every row was rejected, so the target was not replaced",
                 {.hint = "cdc.error_log lists them."});
    }
}

Vector<ObjectId> objects_read_by(const pg::Select& query) {
    Vector<ObjectId> objects;
    for (const Oid relation : query.relations) {
        for (const catalog::RelationUse& use : catalog::uses_of(relation)) {
            if (use.is_generated() && use.role != template_role) {
                objects.push_back(use.object);
            }
        }
    }
    for (const catalog::Object& format : catalog::objects_of_kind(catalog::kind::file_format)) {
        const Oid type = catalog::find_relation(format.id, row_type_role);
        if (type != InvalidOid && query.calls(generated::function_returning(type))) {
            objects.push_back(format.id);
        }
    }
    return objects;
}

} // namespace cdc::job
