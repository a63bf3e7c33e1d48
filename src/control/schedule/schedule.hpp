// The order in which a worker does its chores, one transaction at a time. Every worker of a database has a schedule of
// its own, and passes over what another has locked. It keeps no state that a restart would miss.
//
// A round applies the tasks that are due. The models follow, and then the slow chores, which are taken in turn, a piece
// of each. Shipments are among those. When the next round is due, it waits only until those two have each had a slice
// of time.
#pragma once

#include "catalog/object.hpp"
#include "control/schedule/model_graph.hpp"
#include "control/schedule/timetable.hpp"

namespace cdc::control {

// A transaction that takes longer than this is long work.
inline constexpr int64 longest_short_work = 700 * int64{1000};

// The other workers of the database.
class Colleagues {
public:
    enum class LongWork {
        allowed,          // another worker can do the short work, or none can be had
        if_nothing_waits, // it will be cancelled when short work comes
        forbidden,
    };
    virtual LongWork long_work() const = 0;

    virtual bool exist() const = 0;

    // Called before planning, which finds all the work that has committed so far.
    virtual void will_plan() = 0;

    // What this worker leaves undone while it does its next chore.
    struct Waiting {
        TimestampTz short_work_from = DT_NOEND;
        bool has_long_work = false;
        bool is_for_all_commits = false; // the chore applies the only task, so any new change waits for it anyway
    };
    virtual void will_work(const Waiting& waiting, bool is_long) = 0;

    // Says that the present chore will take a while, so that what it leaves undone goes to another worker at once.
    virtual void will_be_busy() = 0;

protected:
    ~Colleagues() = default;
};

class Schedule {
public:
    explicit Schedule(Colleagues& colleagues) : colleagues_(colleagues) {}

    // Does one piece of the work that is due, in the caller's transaction, which must then commit. Returns when there
    // will next be work: a time not in the future if there is more now, and nothing if the database has no objects.
    // The errors of single targets are recorded, not raised.
    std::optional<TimestampTz> step();

    // Says that the last step was cancelled for keeping short work waiting.
    void note_overrun() { has_overrun_ = true; }

private:
    enum class Lane { round, slow, long_work };

    struct SlowChore {
        Chore chore;
        bool is_long;
        bool has_yielded = false; // to the short chores behind it
    };

    bool plan_round(TimestampTz now);
    void plan_housekeeping(TimestampTz now);
    bool plan_task(const catalog::Object& task, TimestampTz now);
    void plan_fetch(const catalog::Object& table, bool task_is_due, TimestampTz now);
    void plan_models();
    void plan_sinks();
    bool take_turn(Chore chore, int64 interval, TimestampTz now);
    void add(Chore chore, Vector<Chore>& queue);
    void add_slow(Chore chore);

    bool has_chores() const { return !tasks_.empty() || !models_.empty() || !slow_.empty(); }
    bool is_time_for_round(TimestampTz now) const;
    bool do_next();
    bool do_slow(SlowChore next);
    bool perform(Chore chore, Lane lane);
    Colleagues::Waiting waiting(TimestampTz now) const;

    Colleagues& colleagues_;
    Timetable timetable_;
    ModelWatch model_watch_;
    Vector<Chore> tasks_;
    Vector<Chore> models_;
    Vector<SlowChore> slow_;
    Set<Chore> in_slow_;
    bool models_may_have_work_ = false; // beyond what models_ lists
    int64 running_tasks_ = 0;
    int64 time_on_models_ = 0; // in this round
    int64 time_on_slow_ = 0;
    TimestampTz next_round_ = 0;
    TimestampTz next_known_work_ = DT_NOEND; // that will be due without another commit
    std::optional<Chore> at_once_;
    std::optional<Chore> last_chore_;
    bool has_overrun_ = false;
};

} // namespace cdc::control
