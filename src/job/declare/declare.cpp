#include "job/declare/declare.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/lifecycle.hpp"
#include "catalog/restore.hpp"
#include "job/flow/flow.hpp"
#include "job/file/format.hpp"
#include "job/context/options.hpp"
#include "job/run/plan.hpp"
#include "job/run/schedule.hpp"
#include "job/flow/template_table.hpp"
#include "job/context/variables.hpp"
#include "store/schema/task.hpp"
#include "job/run/step_text.hpp"

namespace cdc::job {
namespace {

constexpr std::size_t longest_name = 255;

void check_name(StringView kind, const String& name) {
    if (name.empty()) {
        pg::fail(ERRCODE_INVALID_NAME, text("the name of a {} must not be empty", kind));
    }
    if (name.size() > longest_name) {
        pg::fail(ERRCODE_NAME_TOO_LONG, text("the name of a {} can have at most {} bytes", kind, longest_name));
    }
    if (const std::optional<StepText> step = parse_step(name);
        (kind == catalog::kind::flow || kind == catalog::kind::workflow) && (!step || name != step->text)) {
        pg::fail(
            ERRCODE_INVALID_NAME, text("no step could name a {} \"{}\"", kind, name),
            {.detail =
                 "A step drops the blanks around it, and one that starts with \"sql:\" or \"for each\" is no name."});
    }
}

void define_steps(const catalog::Object& holder) {
    const catalog::Object configuration = configuration_for(holder, holder.options.text("configuration"));
    const Vector<Step> steps = plan_steps(holder, text_option(configuration, "search_path"));
    check_steps(steps, [](const Step&, const String&) { return false; });
    Vector<ObjectId> uses = objects_used_by(steps);
    if (configuration.id != 0) {
        uses.push_back(configuration.id);
    }
    catalog::set_dependencies(holder.id, uses);
}

void define(catalog::Object& object) {
    const Acting owner(actor_of(object));
    values_from_json(object.options.text("variables"));
    integer_option(object, "retries");
    if (const std::optional<Interval> timeout = object.options.interval("timeout")) {
        store::require_positive("timeout", *timeout);
    }
    if (object.kind == catalog::kind::file_format) {
        define_format(object);
    } else if (object.kind == catalog::kind::flow) {
        define_flow(object);
    } else if (object.kind != catalog::kind::configuration) {
        define_steps(object);
    }
    catalog::update_object(object);
}

// What the call didn't say doesn't count as a difference.
void require_same_options(const catalog::Object& object, catalog::Options repeated) {
    catalog::Options now;
    now.set("starting_at", pg::Timestamp{GetCurrentTransactionStartTimestamp()});
    if (repeated.text("starting_at") == now.text("starting_at")) {
        repeated.set("starting_at", text_option(object, "starting_at"));
    }
    if (object.kind != catalog::kind::configuration) {
        repeated.set("search_path", text_option(object, "search_path"));
    }
    repeated.set(template_option, text_option(object, template_option));
    object.options.require_same(repeated, object.display(), "Change it with cdc_alter.");
}

const Option& find_option(const catalog::Object& object, const Vector<Option>& options, const String& name) {
    Strings known;
    for (const Option& option : options) {
        if (name == option.name) {
            return option;
        }
        known.emplace_back(option.name);
    }
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("{} has no option \"{}\"", object.display(), name),
             {.hint = text("Its options are {}.", join(known))});
}

// These objects are changed by cdc_alter, and never replaced.
class JobDeclarer final : public catalog::Declarer {
public:
    explicit JobDeclarer(catalog::Object wanted) : wanted_(std::move(wanted)) {}

private:
    catalog::Object create() override {
        catalog::insert_object(wanted_);
        if (wanted_.kind == catalog::kind::job) {
            schedule_job(wanted_, GetCurrentTransactionStartTimestamp());
        }
        define(wanted_);
        return wanted_;
    }

    void require_same(const catalog::Object& existing) override { require_same_options(existing, wanted_.options); }

    catalog::Object wanted_;
};

} // namespace

void declare(const char* kind, const String& name, catalog::Options options) {
    check_name(kind, name);
    catalog::put_in_service();
    JobDeclarer(
        {.name = name, .kind = kind, .declared_owner = GetUserId(), .options = std::move(options), .last_error = {}})
        .declare(name, kind);
}

void alter(const catalog::Object& object, const String& option, const std::optional<String>& value) {
    catalog::Object current = catalog::lock_own(object);
    const Option altered = find_option(current, options_of(current.kind), option);
    if (!value && altered.is_required) {
        pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED, text("{} must not be NULL", option));
    }
    const catalog::Options before = current.options;
    current.options.set(option, {altered.type, value ? pg::from_text(altered.type, *value) : 0, !value});
    if (option == "target" || option == "target_file") {
        current.options.set(option == "target" ? "target_file" : "target", std::optional<String>());
        current.options.set(template_option, std::optional<bool>());
    }
    // A job that is broken can still be taken off its schedule.
    if (option == "every" || option == "starting_at" || option == "time_zone") {
        schedule_job(current, GetCurrentTransactionStartTimestamp());
        catalog::update_object(current);
    } else {
        define(current);
    }
    if (current.options.all() != before.all()) {
        catalog::log_admin_call("cdc_alter", current.name);
    }
}

void require_at_rest(const catalog::Object& object) {
    if (object.kind != catalog::kind::job) {
        return;
    }
    catalog::lock_object(object.id);
    if (const std::optional<Run> run = last_run(object.id);
        run && run->status == run_status::running && is_under_way(*run)) {
        pg::fail(ERRCODE_OBJECT_IN_USE, text("{} is running", object.display()),
                 {.hint = run->pid == 0 ? String("Pause it with cdc_pause, and wait for the run to end.")
                                        : text("Pause it with cdc_pause, and wait for the run to end or stop it with "
                                               "pg_cancel_backend({}).",
                                               run->pid)});
    }
}

} // namespace cdc::job
