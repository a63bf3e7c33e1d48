#include "job/run/plan.hpp"

#include "catalog/lookup.hpp"
#include "job/context/variables.hpp"
#include "job/flow/flow.hpp"
#include "job/run/step_text.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::job {
namespace {

constexpr std::size_t deepest_nesting = 32;
constexpr int most_steps = 10000;

// Names a step in the context of whatever error it raises.
void in_step(const String& label, FunctionRef<void()> body) {
    const auto name_step = [](void* step) { errcontext("step \"%s\"", static_cast<const String*>(step)->c_str()); };
    ErrorContextCallback callback{error_context_stack, name_step, const_cast<String*>(&label)};
    pg::with_value(error_context_stack, &callback, body);
}

class Planner {
public:
    explicit Planner(const std::optional<String>& search_path) : search_path_(search_path) {}

    Vector<Step> plan(const catalog::Object& holder, const Strings& labels) {
        if (contains(chain_, holder.name)) {
            pg::fail(ERRCODE_INVALID_RECURSION,
                     text("{} would run itself: {} -> {}", holder.display(), join(chain_, " -> "), holder.name));
        }
        if (labels.empty()) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("{} needs at least one step", holder.display()));
        }
        chain_.push_back(holder.name);
        const Identity actor = actor_of(holder, search_path_);
        Vector<Step> steps;
        Map<StringView, int> seen;
        for (const String& label : labels) {
            steps.push_back(plan_step(label, actor, seen[label.view()]++));
        }
        chain_.pop_back();
        return steps;
    }

private:
    Step plan_step(const String& label, const Identity& actor, int repetition) {
        if (++count_ > most_steps || ++depth_ > deepest_nesting) {
            pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                     text("a job can have at most {} steps, nested at most {} deep", most_steps, deepest_nesting));
        }
        const std::optional<StepText> parsed = parse_step(label);
        if (!parsed) {
            pg::fail(ERRCODE_SYNTAX_ERROR, text("step \"{}\" is incomplete", label),
                     {.hint = "A step is a name, 'sql: <statements>' or 'for each (<query>): <step>'."});
        }
        Step step{Step::Kind::script, label, text("/{}:{}:{}", repetition, label.size(), label), actor, parsed->text};
        if (parsed->kind == StepText::Kind::loop) {
            step.kind = Step::Kind::loop;
            step.steps.push_back(plan_step(parsed->body, actor, 0));
        } else if (parsed->kind == StepText::Kind::name) {
            resolve(step, parsed->text);
        }
        --depth_;
        return step;
    }

    void resolve(Step& step, const String& name) {
        step.object = find_step(name, step.actor);
        if (step.object.kind == catalog::kind::flow) {
            step.kind = Step::Kind::flow;
            step.actor = actor_of(step.object, search_path_);
        } else if (step.object.kind == catalog::kind::workflow) {
            step.kind = Step::Kind::workflow;
            step.steps = plan(step.object, step.object.options.list("steps"));
        } else if (step.object.serves_jobs() || step.object.kind == catalog::kind::consumer) {
            pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("{} cannot be a step", step.object.display()),
                     {.hint = "Name a flow, a workflow, a task, a captured table, a model or a sink."});
        } else {
            step.kind = Step::Kind::apply;
        }
    }

    static catalog::Object find_step(const String& name, const Identity& actor) {
        const Acting acting(actor);
        catalog::Object object;
        in_step(name, [&] {
            object = catalog::find_named(name, std::array{catalog::kind::flow, catalog::kind::workflow});
        });
        if (object.kind != catalog::kind::task) {
            catalog::require_owner(object);
        }
        return object;
    }

    const std::optional<String>& search_path_;
    Strings chain_;
    std::size_t depth_ = 0;
    int count_ = 0;
};

void label_as_on_failure(Vector<Step>& steps) {
    for (Step& step : steps) {
        step.label = text("on_failure: {}", step.label);
        label_as_on_failure(step.steps);
    }
}

// Checks only the syntax: a statement may use what an earlier statement makes.
void check_script(const String& script) {
    for (const pg::Statement& statement : pg::split_statements(script)) {
        if (statement.kind == T_TransactionStmt) {
            pg::fail(ERRCODE_INVALID_TRANSACTION_TERMINATION, "a script cannot control transactions",
                     {.hint = "Each step commits by itself."});
        }
    }
}

void check_loop(const String& query) {
    const pg::Select select = pg::describe_select(query);
    for (const pg::Column& column : select.columns) {
        if (pg::find_column(select.columns, column.name) != &column) {
            pg::fail(ERRCODE_DUPLICATE_COLUMN, text("the loop's query has column \"{}\" twice", column.name),
                     {.hint = "Each column is a variable: give it a name of its own with AS."});
        }
    }
    without_variables([&] { pg::explain(select.text); });
}

void check_own_sql(const Step& step) {
    const Acting acting(step.actor);
    if (step.kind == Step::Kind::flow) {
        check_flow(Flow(step.object));
    } else if (step.kind == Step::Kind::script) {
        check_script(step.sql);
    } else if (step.kind == Step::Kind::loop) {
        check_loop(step.sql);
    }
}

void check_under(const String& parent, const Vector<Step>& steps, StepFilter is_done) {
    for (const Step& step : steps) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        if (const String key = parent + step.key; !is_done(step, key)) {
            in_step(step.label, [&] { check_own_sql(step); });
            check_under(key, step.steps, is_done);
        }
    }
}

} // namespace

Vector<Step> plan_steps(const catalog::Object& holder, const std::optional<String>& search_path) {
    return Planner(search_path).plan(holder, holder.options.list("steps"));
}

Vector<Step> plan_failure_step(const catalog::Object& job, const std::optional<String>& search_path) {
    if (!job.options.has("on_failure")) {
        return {};
    }
    Vector<Step> steps = Planner(search_path).plan(job, {job.options.text("on_failure")});
    label_as_on_failure(steps);
    return steps;
}

// One dry run for all steps, so that a flow sees the template tables of the flows before it as they will be.
void check_steps(const Vector<Step>& steps, StepFilter is_done) {
    pg::dry_run([&] { check_under("", steps, is_done); });
}

Vector<ObjectId> objects_used_by(const Vector<Step>& steps) {
    Vector<ObjectId> objects;
    for (const Step& step : steps) {
        if (step.kind == Step::Kind::loop) {
            const Acting acting(step.actor);
            for (const Vector<ObjectId>& more :
                 {objects_read_by(pg::describe_select(step.sql)), objects_used_by(step.steps)}) {
                objects.insert(objects.end(), more.begin(), more.end());
            }
        } else if (step.kind != Step::Kind::script) {
            objects.push_back(step.object.id);
        }
    }
    return objects;
}

} // namespace cdc::job
