#include "job/declare/declare.hpp"

#include "catalog/admin_log.hpp"
#include "catalog/lifecycle.hpp"
#include "catalog/restore.hpp"
#include "job/context/options.hpp"
#include "job/context/variables.hpp"
#include "job/file/format.hpp"
#include "job/flow/flow.hpp"
#include "job/flow/template_table.hpp"
#include "job/run/plan.hpp"
#include "job/run/schedule.hpp"
#include "job/run/step_text.hpp"
#include "store/schema/task.hpp"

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
    const std::optional<String> search_path = text_option(configuration, "search_path");
    Vector<Step> steps = plan_steps(holder, search_path);
    std::ranges::move(plan_failure_step(holder, search_path), std::back_inserter(steps));
    check_steps(steps, [](const Step&, const String&) { return false; });
    Vector<ObjectId> uses = objects_used_by(steps);
    if (configuration.id != 0) {
        uses.push_back(configuration.id);
    }
    catalog::set_dependencies(holder.id, uses);
}

// Reading an option refuses a bad value.
void check_run_options(const catalog::Object& object) {
    values_from_json(object.options.text("variables"));
    integer_option(object, "retries");
    if (const std::optional<Interval> timeout = object.options.interval("timeout")) {
        store::require_positive("timeout", *timeout);
    }
}

void define(catalog::Object& object) {
    const Acting owner(actor_of(object));
    check_run_options(object);
    if (object.kind == catalog::kind::file_format) {
        define_format(object);
    } else if (object.kind == catalog::kind::flow) {
        define_flow(object);
    } else if (object.kind != catalog::kind::configuration) {
        define_steps(object);
    }
    catalog::update_object(object);
}

bool has_default_start(const catalog::Object& job) {
    return job.options.text("starting_at") ==
           catalog::canonical_text(pg::Timestamp{GetCurrentTransactionStartTimestamp()});
}

// The options of a repeated call. The job keeps its stored starting_at if the call leaves that argument out, or gives a
// start that leads to the same times.
catalog::Options with_known_start(const catalog::Object& existing, catalog::Object wanted, bool replaces) {
    if (existing.kind != catalog::kind::job) {
        return std::move(wanted.options);
    }
    catalog::Object unmoved = wanted;
    unmoved.options.set("starting_at", existing.options.text("starting_at"));
    const bool is_left_out = has_default_start(wanted) && !(replaces && starts_later(existing));
    return is_left_out || have_same_times(wanted, unmoved) ? unmoved.options : wanted.options;
}

bool differ_in(const catalog::Options& a, const catalog::Options& b, std::span<const char* const> names) {
    return std::ranges::any_of(names, [&](const char* name) { return a.text(name) != b.text(name); });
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

class JobDeclarer final : public catalog::Declarer {
public:
    JobDeclarer(catalog::Object wanted, bool replaces) : wanted_(std::move(wanted)), replaces_(replaces) {}

private:
    catalog::Object create() override {
        catalog::insert_object(wanted_);
        if (wanted_.kind == catalog::kind::job) {
            schedule_job(wanted_, GetCurrentTransactionStartTimestamp());
        }
        define(wanted_);
        return wanted_;
    }

    // An unchanged object isn't locked, so that a script which is run again waits for no job.
    bool replace(catalog::Object& existing) override {
        if (!replaces_ || options_for(existing).all() == existing.options.all()) {
            return replaces_;
        }
        existing = catalog::lock_own(existing);
        const catalog::Options before = std::exchange(existing.options, options_for(existing));
        if (differ_in(before, existing.options, schedule_options)) {
            schedule_job(existing, GetCurrentTransactionStartTimestamp());
        }
        define(existing);
        catalog::log_admin_call("cdc_alter", existing.name);
        return true;
    }

    // The search_path of the session doesn't count as a difference.
    void require_same(const catalog::Object& existing) override {
        catalog::Options repeated = options_for(existing);
        if (existing.kind != catalog::kind::configuration) {
            repeated.set("search_path", text_option(existing, "search_path"));
        }
        existing.options.require_same(repeated, existing.display(), "Pass replace => true to redefine it.");
    }

    catalog::Options options_for(const catalog::Object& existing) const {
        catalog::Options options = with_known_start(existing, wanted_, replaces_);
        if (!replaces_ || existing.options.text("target") == options.text("target")) {
            options.set(template_option, text_option(existing, template_option));
        }
        return options;
    }

    catalog::Object wanted_;
    bool replaces_;
};

} // namespace

void declare(const char* kind, const String& name, catalog::Options options, bool replace) {
    check_name(kind, name);
    catalog::put_in_service();
    JobDeclarer(
        {.name = name, .kind = kind, .declared_owner = GetUserId(), .options = std::move(options), .last_error = {}},
        replace)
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
    if (contains(schedule_options, option.view())) {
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
