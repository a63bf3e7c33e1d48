#include "model/input/lookup.hpp"

#include "model/base/timed_columns.hpp"
#include "model/base/stored_expression.hpp"
#include "pg/memory.hpp"

namespace cdc::model {
namespace {

// The backlink leads to the table that gives the join the most bare columns.
Backlink backlink_of(const pg::Scope& scope, const Join& join) {
    Vector<Backlink> links(scope.tables().size());
    for (std::size_t i = 0; i < join.columns.size(); ++i) {
        if (const std::optional<int> position = join.tests[i].right.unlabeled().position();
            position && !is_timed_column(scope.column_at(*position).name)) {
            Backlink& link = links[scope.table_at(*position)];
            link.table = scope.table_at(*position);
            link.own_columns.push_back(join.columns[i]);
            link.tests.push_back(join.tests[i]);
            link.their_columns.push_back(scope.column_at(*position).name);
        }
    }
    return *std::max_element(links.begin(), links.end(), [](const Backlink& a, const Backlink& b) {
        return a.own_columns.size() < b.own_columns.size();
    });
}

} // namespace

Join::Join(const pg::Scope& scope, std::size_t table, const pg::Expression& condition) {
    for (const pg::Equality& test : pg::equalities_in(condition)) {
        const std::optional<int> position = test.left.unlabeled().position();
        const Set<int> read = test.right.positions();
        if (position && scope.table_at(*position) == table &&
            (read.empty() || scope.table_at(*read.rbegin()) < table) &&
            !contains(columns, scope.column_at(*position).name)) {
            columns.push_back(scope.column_at(*position).name);
            tests.push_back(test);
        }
    }
}

// Comparisons with constants are the first to be left out.
void Join::keep_identifying(const Origin& origin) {
    for (const bool only_constants : {true, false}) {
        for (std::size_t i = columns.size(); i-- > 0 && columns.size() > 1;) {
            Strings others = columns;
            others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
            if ((!only_constants || tests[i].right.positions().empty()) && origin.is_unique(others)) {
                columns = others;
                tests.erase(tests.begin() + static_cast<std::ptrdiff_t>(i));
            }
        }
    }
}

// As of a time, the key alone chooses the version, and the rest of the condition is a test of that one.
Lookup::Lookup(const Origin& origin, const pg::Scope& scope, const String& condition, bool is_as_of,
               Set<int>& positions_read)
    : origin_(&origin), table_(scope.tables().size() - 1), is_as_of_(is_as_of) {
    const pg::Expression expression = read_stored(condition, scope, true);
    Join join(scope, table_, expression);
    if (is_as_of) {
        join.keep_identifying(origin);
    }
    positions_read.merge(expression.positions());
    for (const int position : expression.positions()) {
        if (const auto flag = origin.erased.find(scope.column_at(position).name);
            scope.table_at(position) == table_ && flag != origin.erased.end()) {
            erased_in_condition_.push_back(flag->second);
        }
    }
    columns_ = join.columns;
    tests_ = join.tests;
    for (const pg::Equality& test : tests_) {
        key_.emplace_back("", test.right.type());
        key_values_.push_back(pg::Evaluator::prepare(test.right, condition));
    }
    condition_ = pg::Evaluator::prepare(expression, condition);
    backlink_ = backlink_of(scope, join);
}

void Lookup::open(const pg::Scope& scope, const Set<int>& positions, const Extent& extent,
                  TimestampTz converted_until) {
    converted_until_ = converted_until;
    pass_start_ = extent.changed_after.value_or(DT_NOEND);
    fields_.clear();
    positions_.clear();
    original_changes_.clear();
    for (const pg::Column& column : scope.tables()[table_].columns) {
        if (positions.contains(column.position)) {
            if (origin_->tells_of_original(column.name)) {
                original_changes_.push_back(fields_.size());
            }
            fields_.emplace_back(column.name, column.type);
            positions_.push_back(column.position);
        }
    }
    Vector<Oid> types{TIMESTAMPTZOID};
    Sql condition;
    KnownValues known;
    for (std::size_t i = 0; i < key_.size(); ++i) {
        types.push_back(key_[i].type.type);
        const Sql value = sql("${n}", {{"n", types.size()}});
        condition += tests_[i].of(column_of("s", columns_[i]), value) + " AND ";
        if (key_[i].type.base().type == origin_->column(columns_[i]).type.type) {
            known.emplace(columns_[i], value);
        }
    }
    for (const String& flag : erased_in_condition_) {
        condition += "NOT " + column_of("s", flag) + " AND ";
    }
    condition += origin_->ends_after("$1", known);
    const Sql query =
        sql(R"(
        SELECT CASE WHEN hdr__is_first_load THEN '-infinity' ELSE hdr__from END::timestamptz, hdr__to::timestamptz, {values}
        FROM {versions} s)",
            {{"values", join_each(fields_, [](const Field& f) { return cast_to(Identifier{f.name}, f.type); })},
             {"versions", versions_where(*origin_, extent, condition)}});
    probe_ = pg::make<pg::PreparedQuery>(query, types, pg::See::active);
    cache_ = pg::make<KeyCache<Versions>>(key_);
}

bool Lookup::continues(const Span& earlier, const Span& version) const {
    return earlier.to == version.from && version.from >= converted_until_ &&
           same_cells(fields_, earlier.values, version.values) &&
           std::none_of(original_changes_.begin(), original_changes_.end(),
                        [&](std::size_t i) { return is_true(version.values[i]); });
}

// The keys of a pass ask for ever earlier times, so the first reading covers the whole pass.
const Lookup::Versions& Lookup::versions_of(Cells parameters, TimestampTz since) {
    Versions& known = (*cache_)[parameters.subspan(1)];
    if (since >= known.since) {
        return known;
    }
    parameters[0] = int64_cell(std::min(since, pass_start_));
    const pg::Scratch memory;
    const pg::InContext scope(memory);
    Vector<Span> spans;
    probe_->run(parameters, [&](const pg::Row& row) {
        spans.push_back({row.get<int64>(0), row.get<int64>(1), copy_cells(fields_, row, 2)});
        return true;
    });
    sort_by_start(spans);
    const pg::InContext keep(cache_->memory());
    known.since = time_of(parameters[0]);
    known.spans.clear();
    for (const Span& version : spans) {
        if (!known.spans.empty() && continues(known.spans.back(), version)) {
            known.spans.back().to = version.to;
            continue;
        }
        known.overlap = known.overlap || (!known.spans.empty() && known.spans.back().to > version.from);
        const Cells values = make_cells(fields_.size());
        std::transform(fields_.begin(), fields_.end(), version.values.begin(), values.begin(),
                       [](const Field& field, Cell value) { return field.copy(value); });
        known.spans.push_back({version.from, version.to, values});
    }
    return known;
}

// The probe's parameters for the row in the evaluator; empty if a part of the lookup's key is NULL.
Cells Lookup::parameters_for(const pg::Evaluator& evaluator) const {
    const Cells parameters = make_cells(key_.size() + 1);
    for (std::size_t i = 0; i < key_.size(); ++i) {
        parameters[i + 1] = evaluator.evaluate(key_values_[i]);
        if (parameters[i + 1].isnull) {
            return {};
        }
    }
    return parameters;
}

Vector<Span> Lookup::matches(const pg::Evaluator& evaluator, TimestampTz from, TimestampTz to) {
    const Cells parameters = parameters_for(evaluator);
    if (parameters.empty()) {
        return {};
    }
    Vector<Span> found;
    const Versions& known = versions_of(parameters, from);
    const auto has_ended = [&](const Span& version) { return !known.overlap && version.to <= from; };
    for (auto version = std::partition_point(known.spans.begin(), known.spans.end(), has_ended);
         version != known.spans.end() && version->from < to; ++version) {
        if (version->to > from) {
            load(evaluator, &*version);
            if (evaluator.holds(condition_)) {
                found.push_back(*version);
            }
        }
    }
    return found;
}

// The result includes the last version that had begun by `time`, or else the first version. Each reading goes twice as
// far back as it must, so that ever earlier times take few readings.
const Lookup::Versions& Lookup::versions_back_to(Cells parameters, TimestampTz time) {
    const Versions* known = &(*cache_)[parameters.subspan(1)];
    if (time < known->since) {
        const bool reads_all = pass_start_ == DT_NOEND || time < 0;
        known = &versions_of(parameters, reads_all ? DT_NOBEGIN : time - std::max(pass_start_ - time, int64{0}));
    }
    return known->spans.empty() || known->spans.front().from > time ? versions_of(parameters, DT_NOBEGIN) : *known;
}

Vector<Span> Lookup::matches_as_of(const pg::Evaluator& evaluator, TimestampTz time, TimestampTz from, TimestampTz to) {
    const Cells parameters = parameters_for(evaluator);
    if (parameters.empty()) {
        return {};
    }
    const Versions& known = versions_back_to(parameters, std::min(time, from));
    if (known.spans.empty()) {
        return {};
    }
    const auto after = [&](TimestampTz instant) {
        return std::partition_point(known.spans.begin(), known.spans.end(),
                                    [&](const Span& version) { return version.from <= instant; });
    };
    const TimestampTz wanted = std::max(time, known.spans.front().from);
    const auto end = after(std::min(wanted, to));
    const auto begun = after(std::min(wanted, from));
    Vector<Span> found(known.overlap || begun == known.spans.begin() ? known.spans.begin() : std::prev(begun), end);
    // A deleted row's last version answers until the next one begins.
    Span* last = nullptr;
    for (Span& version : found) {
        if (last != nullptr && last->to <= version.from) {
            last->to = version.from;
        } else if (version.to > wanted && last != nullptr && last->to > wanted) {
            last->to = DT_NOEND;
            version.to = DT_NOEND;
        }
        last = last == nullptr || version.to >= last->to ? &version : last;
    }
    if (last != nullptr) {
        last->to = DT_NOEND;
    }
    const auto is_no_match = [&](const Span& version) {
        load(evaluator, &version);
        return version.to <= from || version.from >= to || !evaluator.holds(condition_);
    };
    found.erase(std::remove_if(found.begin(), found.end(), is_no_match), found.end());
    return found;
}

void Lookup::load(const pg::Evaluator& evaluator, const Span* version) const {
    for (std::size_t i = 0; i < positions_.size(); ++i) {
        evaluator.set(positions_[i], version != nullptr ? version->values[i] : Cell{0, true});
    }
}

} // namespace cdc::model
