#include "store/undo/revert_write.hpp"

#include "capture/change_table.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"

namespace cdc::store::revert {
namespace {

// The three statements read plan rows `w` from `rows`, and change source rows `s`.
Sql delete_statement(const Plan& plan, const Sql& rows, const Sql& condition) {
    return sql("DELETE FROM {source} s USING {rows} w, {key} p WHERE NOT w.hdr__is_wanted AND {condition}",
               {{"source", plan.source()},
                {"rows", rows},
                {"key", as_key(plan.instance, "w", "key")},
                {"condition", condition}});
}

Sql update_statement(const Plan& plan, const Sql& rows, const Sql& condition) {
    const Strings columns = writable_columns(plan.instance, true);
    return sql(R"(
        UPDATE {source} s SET ({columns}) = ROW({values}) FROM {rows} w, {key} p
        WHERE w.hdr__is_there AND w.hdr__is_wanted AND {condition})",
               {{"source", plan.source()},
                {"columns", column_list(columns)},
                {"values", column_list(columns, "w")},
                {"rows", rows},
                {"key", as_key(plan.instance, "w", "key")},
                {"condition", condition}});
}

// It inserts the rows that lack just these values.
Sql insert_statement(const Plan& plan, const Sql& rows, const Strings& lacking, Sql condition) {
    Strings columns = writable_columns(plan.instance, false);
    columns.erase(
        std::remove_if(columns.begin(), columns.end(), [&](const String& name) { return contains(lacking, name); }),
        columns.end());
    for (const String& name : plan.instance.live_names()) {
        if (plan.may_lack(name)) {
            condition += (contains(lacking, name) ? Sql(" AND ") : Sql(" AND NOT ")) + plan.lacks(name);
        }
    }
    return sql(
        R"(
        INSERT INTO {source} AS s ({columns}) OVERRIDING SYSTEM VALUE
        SELECT {columns} FROM {rows} w WHERE NOT w.hdr__is_there AND {condition})",
        {{"source", plan.source()}, {"columns", column_list(columns)}, {"rows", rows}, {"condition", condition}});
}

// Referenced tables come first, so that a cascade reaches a row before the row's own step does.
Vector<const Plan*> parents_first(const Plans& plans) {
    Vector<const Plan*> left(plans.tables.begin(), plans.tables.end());
    const auto has_parent_left = [&](const Plan* child) {
        const pg::OpenRelation table(child->instance.source, NoLock);
        const List* keys = RelationGetFKeyList(table);
        for (int i = 0; i < list_length(keys); ++i) {
            const Oid parent = list_nth_node(ForeignKeyCacheInfo, keys, i)->confrelid;
            if (parent != table->rd_id && std::any_of(left.begin(), left.end(), [&](const Plan* plan) {
                    return plan->instance.source == parent;
                })) {
                return true;
            }
        }
        return false;
    };
    Vector<const Plan*> ordered;
    while (!left.empty()) {
        auto next = std::find_if_not(left.begin(), left.end(), has_parent_left);
        next = next == left.end() ? left.begin() : next;
        ordered.push_back(*next);
        left.erase(next);
    }
    return ordered;
}

// That plan row `w` is to take the key that plan row `b` has now. `p` is as_key(b, "key").
Sql takes_key_of(const Plan& plan) {
    return Sql("w.hdr__is_wanted AND b.hdr__is_there AND ") + pg::same_key(plan.instance.key(), "w", "p") +
           " AND (w.hdr__table, w.hdr__position) IS DISTINCT FROM (b.hdr__table, b.hdr__position)";
}

int64 lock_expected_rows(const Plan& plan) {
    return static_cast<int64>(
        pg::execute(sql("SELECT FROM {source} s, {rows} w, {key} p WHERE w.hdr__is_there AND {found} FOR UPDATE OF s",
                        {{"source", plan.source()},
                         {"rows", plan.name()},
                         {"key", as_key(plan.instance, "w", "key")},
                         {"found", plan.finds_expected()}}),
                    {}, plan.options()));
}

class RowByRow {
public:
    explicit RowByRow(const Plans& plans) {
        for (const Plan* plan : parents_first(plans)) {
            add_steps(*plan);
        }
        order_.resize(steps_.size());
        std::iota(order_.begin(), order_.end(), 0);
        // A delete that came early could cascade to rows that are about to point elsewhere.
        std::stable_partition(order_.begin(), order_.end(), [&](std::size_t i) { return !steps_[i].deletes(); });
    }

    // A step that breaks a constraint waits for the next pass. Passes alternate in direction, so that values which were
    // shifted along the key take two.
    void run() {
        for (bool has_written = true; has_written; std::reverse(order_.begin(), order_.end())) {
            ++pass_;
            const int64 before = writes_;
            refused_ = nullptr;
            for (const std::size_t i : order_) {
                take_with_blockers(steps_[i]);
            }
            has_written = writes_ > before;
        }
        if (refused_ != nullptr) {
            write(*refused_, false);
        }
    }

private:
    // A cascade can undo a step, but a trigger that keeps changing the row must not keep the passes going.
    static constexpr int most_writes = 4;

    struct Step {
        const Plan* plan;
        pg::Row row;
        std::optional<std::size_t> blocker;    // the step whose row has the key that this one is to take
        std::optional<pg::RowVersion> version; // the last that was seen
        bool is_settled = false;               // as of that version
        int writes = 0;
        int pass = 0;

        bool deletes() const { return !row.get<bool>(Plan::is_wanted); }
        bool can_park() const {
            return !row.is_null(Plan::first_key + static_cast<int>(plan->instance.key_indexes().size()));
        }
    };

    void add_steps(const Plan& plan) {
        const Sql numbered = sql(R"(
            WITH numbered AS (SELECT *, row_number() OVER (ORDER BY {key}) - 1 AS hdr__step FROM {rows})
            SELECT w.*, b.hdr__step FROM numbered w LEFT JOIN (numbered b CROSS JOIN {present} p) ON {blocks}
            ORDER BY w.hdr__step)",
                                 {{"key", column_list(plan.instance.key_names())},
                                  {"rows", plan.name()},
                                  {"present", as_key(plan.instance, "b", "key")},
                                  {"blocks", takes_key_of(plan)}});
        const std::size_t first = steps_.size();
        for (const pg::Row& row : pg::query(numbered, {}, plan.options())) {
            const std::optional<int64> blocker = row.optional<int64>(plan.rows.shape()->natts + 1);
            steps_.push_back(
                {&plan, row, blocker ? std::optional(first + *blocker) : std::nullopt, version_in(row, Plan::table)});
        }
    }

    // Keys that go round in a circle came by way of a spare key, and go back by it.
    void take_with_blockers(Step& first) {
        Vector<Step*> chain;
        Step* next = &first;
        while (next != nullptr && std::exchange(next->pass, pass_) != pass_ && !is_done(*next)) {
            chain.push_back(next);
            next = next->blocker && next->writes == 0 ? &steps_[*next->blocker] : nullptr;
        }
        const auto parked = std::find_if(chain.begin(), chain.end(), [](const Step* step) { return step->can_park(); });
        if (next == &first && parked != chain.end()) {
            std::rotate(chain.begin(), parked, chain.end());
            take(*chain.front(), true);
        }
        std::for_each(chain.rbegin(), chain.rend(), [&](Step* step) { take(*step, false); });
    }

    // Moves on to the row's latest version, which a cascade or a trigger may have made.
    static bool is_done(Step& step) {
        CHECK_FOR_INTERRUPTS();
        if (step.version) {
            const std::optional<pg::RowVersion> latest = pg::latest_version(*step.version);
            step.is_settled = !latest || (step.is_settled && latest == step.version);
            step.version = latest;
        }
        return step.is_settled || step.writes >= most_writes;
    }

    void take(Step& step, bool parks) {
        const pg::Scratch memory;
        const pg::InContext scope(memory);
        if (is_done(step)) {
            return;
        }
        if (ErrorData* error = pg::attempt([&] { write(step, parks); })) {
            if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION) {
                ReThrowError(error);
            }
            refused_ = refused_ == nullptr && !parks ? &step : refused_;
        }
    }

    void write(Step& step, bool parks) {
        pg::RowStore one(step.plan->rows.shape());
        const capture::Image row = capture::Image::allocate(one.shape()->natts);
        for (int i = 0; i < one.shape()->natts; ++i) {
            row.values[i] = step.row.datum(i);
            row.nulls[i] = step.row.is_null(i);
        }
        if (step.version) {
            row.values[Plan::table] = ObjectIdGetDatum(step.version->table);
            row.values[Plan::position] = PointerGetDatum(&step.version->position);
        }
        one.add(row.values, row.nulls);
        const Vector<pg::Row> written =
            pg::query(statement_for(step, parks) + " RETURNING s.tableoid, s.ctid", {}, one.as_table("step"));
        step.is_settled = !parks || written.empty();
        if (!written.empty()) {
            step.version = step.deletes() ? std::nullopt : version_in(written.front(), 0);
            ++step.writes;
            ++writes_;
        }
    }

    // A row that a cascade has put right already is left alone.
    static Sql statement_for(const Step& step, bool parks) {
        const Plan& plan = *step.plan;
        const Sql found = "s.tableoid = w.hdr__table AND s.ctid = w.hdr__position";
        const Sql differs = sql(
            "{found} AND NOT pg_catalog.record_image_eq({present}, {wanted})",
            {{"found", found}, {"present", image_of(plan.instance, "s")}, {"wanted", image_of(plan.instance, "w")}});
        if (parks) {
            return sql("UPDATE {source} s SET ({key}) = ROW({via}) FROM step w WHERE {differs}",
                       {{"source", plan.source()},
                        {"key", column_list(plan.instance.key_names())},
                        {"via", column_list(key_copy(plan.instance, "via"), "w")},
                        {"differs", differs}});
        }
        if (step.deletes()) {
            return delete_statement(plan, "step", found);
        }
        return step.row.get<bool>(Plan::is_there) ? update_statement(plan, "step", differs)
                                                  : insert_statement(plan, "step", plan.lacking_in(step.row), "true");
    }

    Vector<Step> steps_;
    Vector<std::size_t> order_;
    Step* refused_ = nullptr;
    int64 writes_ = 0;
    int pass_ = 0;
};

} // namespace

// Each part waits for the one before it in its table, which may free a key or a unique value.
int64 write_at_once(const Plans& plans) {
    Vector<Sql> parts;
    Vector<Sql> counts;
    Vector<EphemeralNamedRelation> rows;
    for (const Plan* plan : plans.tables) {
        Sql turn = "true";
        const auto add = [&](const Sql& statement) {
            const Sql name = Identifier{text("part_{}", parts.size())};
            parts.push_back(name + " AS (" + statement + " RETURNING 1)");
            counts.push_back(Sql("(SELECT count(*) FROM ") + name + ")");
            turn = counts.back() + " >= 0";
        };
        if (plan->deletes > 0) {
            add(delete_statement(*plan, plan->name(), plan->finds_expected()));
        }
        if (plan->updates > 0 && !writable_columns(plan->instance, true).empty()) {
            add(update_statement(*plan, plan->name(), plan->finds_expected() + " AND " + turn));
        }
        for (const Strings& lacking : plan->lacking_in_inserts) {
            add(insert_statement(*plan, plan->name(), lacking, turn));
        }
        rows.push_back(plan->options().rows);
    }
    if (parts.empty()) {
        return 0;
    }
    return pg::query(Sql("WITH ") + join(parts) + " SELECT " + join(counts, " + "), {},
                     {.more_rows = {rows.data(), rows.size()}})
        .front()
        .get<int64>(0);
}

int64 write_row_by_row(const Plans& plans) {
    int64 found = 0;
    for (const Plan* plan : plans.tables) {
        found += plan->inserts + lock_expected_rows(*plan);
    }
    if (found == plans.size()) {
        RowByRow(plans).run();
    }
    return found;
}

bool hands_keys_on(const Plan& plan) {
    return plan.changes_keys && pg::execute(sql("SELECT FROM {rows} w, {rows} b, {present} p WHERE {blocks} LIMIT 1",
                                                {{"rows", plan.name()},
                                                 {"present", as_key(plan.instance, "b", "key")},
                                                 {"blocks", takes_key_of(plan)}}),
                                            {}, plan.options()) > 0;
}

} // namespace cdc::store::revert
