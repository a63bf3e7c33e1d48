// cdc_verify: holding a transform's table and history against its plain query.
#include <cmath>

#include "catalog/cursor.hpp"
#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "transform/keep/keep.hpp"
#include "transform/keep/listing.hpp"
#include "transform/keep/multiples.hpp"
#include "transform/keep/bound.hpp"
#include "transform/keep/replay.hpp"
#include "transform/query/images.hpp"
#include "pg/instants.hpp"

namespace cdc::transform {
namespace {

using Report = FunctionRef<void(const String& key, const String& problem)>;

// The history is checked at as many instants as reading this many of the inputs' rows allows, within bounds.
constexpr double rows_to_read = 2e6;
constexpr int64 fewest_instants = 3;
constexpr int64 most_instants = 300;

// Whether the query may take any one of several equal values.
bool makes_choices(const Definition& definition) {
    const StringView text = definition.text;
    return std::ranges::any_of(std::array{"min(", "max(", "DISTINCT", "UNION", "INTERSECT", "EXCEPT", "LIMIT", "mode(",
                                          "percentile_disc(", "_value(", "USING"},
                               [&](StringView word) { return text.find(word) != StringView::npos; });
}

class Verifier {
public:
    Verifier(const catalog::Object& transform, const Definition& definition, const ResolvedQuery& query,
             const Progress& progress, Report report)
        : transform_(transform), definition_(definition), query_(query), shape_(query), progress_(progress),
          report_(report), makes_choices_(makes_choices(definition)) {}

    void check_table() const {
        const Oid table = catalog::find_relation(transform_.id, catalog::role::table);
        const TimestampTz instant = definition_.every ? progress_.since : progress_.instant;
        if (progress_.failure.empty() && instant != DT_NOBEGIN &&
            query_.history_from() <= std::max(instant, progress_.first)) {
            compare(instant,
                    sql("SELECT {columns} FROM ONLY {table}", {{"columns", columns()}, {"table", pg::name_of(table)}}),
                    "in the table");
        }
    }

    void check_history(const catalog::Instance& store) const {
        const Sql versions = sql(R"(
            SELECT {columns}, hdr__operation, hdr__from_timestamp AS hdr__from, hdr__to_timestamp AS hdr__to FROM {prior}
            UNION ALL SELECT {columns}, hdr__operation, hdr__from_timestamp, 'infinity' FROM {current})",
                                 {{"columns", columns()},
                                  {"prior", pg::name_of(store.prior_table)},
                                  {"current", pg::name_of(store.current_table)}});
        check_periods(versions);
        const auto rows_at = [&](TimestampTz instant) {
            return sql("SELECT {columns} FROM ({versions}) v WHERE hdr__operation <> 'D' AND hdr__from <= {instant} "
                       "AND {instant} < hdr__to",
                       {{"columns", columns()}, {"versions", versions}, {"instant", model::time_literal(instant)}});
        };
        const TimestampTz first = std::max({query_.history_from(), progress_.first,
                                            catalog::require_cursor(store.id, GetActiveSnapshot()).history_from});
        for (const TimestampTz instant : instants_to_check(versions, {first, progress_.instant})) {
            const pg::Scratch memory;
            const pg::InContext scope(memory);
            compare(instant, rows_at(instant), text("in the history at {}", pg::instant_text(instant)));
        }
    }

private:
    Sql columns() const { return column_list(model::names_of(shape_.fields)); }

    void check_periods(const Sql& versions) const {
        const Strings key = model::names_of(shape_.key_type.fields());
        const Sql statement = sql(R"(
            SELECT {columns}, hdr__from FROM (
                SELECT *, lead(hdr__from, 1, 'infinity') OVER ({partition} ORDER BY hdr__from) AS hdr__next
                FROM ({versions}) v) v
            WHERE hdr__to <> hdr__next OR hdr__from >= hdr__to)",
                                  {{"columns", columns()},
                                   {"partition", key.empty() ? Sql() : "PARTITION BY " + column_list(key)},
                                   {"versions", versions}});
        pg::for_each_row(statement, {}, {.see = pg::See::active}, [&](const pg::Row& row) {
            report_(shape_.display(shape_.copy_key_of(row)),
                    text("the version from {} does not end where the next one begins",
                         pg::to_text(TIMESTAMPTZOID, row.datum(shape_.width()))));
        });
    }

    // Those at which an input changed or a version begins, or with `every` the multiples: all, or evenly spaced ones.
    Vector<TimestampTz> instants_to_check(const Sql& versions, Period period) const {
        Vector<TimestampTz> instants;
        if (period.after > period.through) {
            return instants;
        }
        if (definition_.every) {
            instants = multiples_in(query_, *definition_.every, {period.after - 1, period.through}).instants;
        } else {
            instants.push_back(period.after);
            pg::for_each_row(sql("{changes} UNION SELECT hdr__from FROM ({versions}) v WHERE hdr__from > $1 ORDER BY 1",
                                 {{"changes", change_instants(query_, period)}, {"versions", versions}}),
                             {pg::Timestamp{period.after}}, {.see = pg::See::active},
                             [&](const pg::Row& row) { instants.push_back(row.get<int64>(0)); });
        }
        double rows = static_cast<double>(progress_.rows) + 1;
        for (const Input* input : query_.inputs) {
            rows += pg::estimated_rows(catalog::find_relation(input->object.id, catalog::role::table));
        }
        const int64 wanted = std::clamp(static_cast<int64>(rows_to_read / rows), fewest_instants, most_instants);
        if (std::ssize(instants) <= wanted) {
            return instants;
        }
        Vector<TimestampTz> sample;
        for (int64 i = 0; i < wanted; ++i) {
            sample.push_back(instants[i * (std::ssize(instants) - 1) / (wanted - 1)]);
        }
        return sample;
    }

    // A key with bad data has kept an earlier row, and where an expression fails, the plain query tells nothing.
    void compare(TimestampTz instant, const Sql& stored_rows, const String& where) const {
        Listing wanted(shape_);
        if (try_evaluating([&] { wanted.fill(result_at(query_, instant)); }) != nullptr) {
            return;
        }
        Listing stored(shape_);
        stored.fill(stored_rows);
        Listing::compare(wanted, stored, [&](const ListedKey* right, const ListedKey* found) {
            const String problem = difference(right, found);
            if (!problem.empty()) {
                report_(shape_.display((right != nullptr ? right : found)->key), text("{} {}", problem, where));
            }
        });
    }

    String difference(const ListedKey* right, const ListedKey* found) const {
        if (right != nullptr && (right->rows > 1 || shape_.is_too_long(right->key))) {
            return {};
        }
        if (right == nullptr || found == nullptr || found->rows > 1) {
            return found == nullptr ? "the row is missing" : "a row should not be";
        }
        Strings names;
        for (int i = 0; i < shape_.width(); ++i) {
            if (!contains(shape_.key, i) && !agree(shape_.fields[i], right->row[i], found->row[i])) {
                names.push_back(shape_.fields[i].name);
            }
        }
        return names.empty() ? String() : text("the row differs in ({})", join(names));
    }

    // A sum of floating-point numbers depends on the order of its terms.
    bool agree(const model::Field& field, Cell a, Cell b) const {
        if (field.same(a, b) || a.isnull || b.isnull) {
            return field.same(a, b);
        }
        const Oid type = field.type.type;
        if (type == FLOAT4OID || type == FLOAT8OID) {
            const auto number = [&](Cell cell) {
                return type == FLOAT4OID ? double{DatumGetFloat4(cell.value)} : DatumGetFloat8(cell.value);
            };
            const double size = std::max(std::abs(number(a)), std::abs(number(b)));
            return (std::isnan(number(a)) && std::isnan(number(b))) ||
                   (std::isfinite(size) && std::abs(number(a) - number(b)) <= size * (type == FLOAT4OID ? 1e-4 : 1e-9));
        }
        if (!is_orderable(type)) {
            return pg::to_text(type, a.value) == pg::to_text(type, b.value);
        }
        return (type != NUMERICOID || makes_choices_) && model::KeyType({field}).compare(0, a, b) == 0;
    }

    const catalog::Object& transform_;
    const Definition& definition_;
    const ResolvedQuery& query_;
    ResultShape shape_;
    const Progress& progress_;
    Report report_;
    bool makes_choices_;
};

// A change that has come late is in the inputs already, and makes the next apply restate.
bool awaits_restating(const catalog::Object& transform, const ResolvedQuery& query, const Progress& progress,
                      Lsn applied) {
    const auto has_changed = [&](const Input* input) {
        return input->changed_from(applied).value_or(DT_NOEND) <= progress.instant;
    };
    return progress.is_outdated || progress.basis != query.basis || std::ranges::any_of(query.inputs, has_changed) ||
           find_bound(transform.id, applied, applied, last_lsn, DT_NOBEGIN).first_new <= progress.instant;
}

} // namespace

// An apply may commit meanwhile, so the definition is read on both sides of taking the snapshot.
void verify(const catalog::Object& transform, Report report) {
    check_stack_depth();
    const ObjectId store = catalog::store_of(transform.id);
    catalog::hold_tables(store != 0 ? store : transform.id);
    catalog::hold_tables(transform.id);
    const catalog::Object object = catalog::get_object(transform.id);
    const pg::LatestSnapshot snapshot;
    if (catalog::get_object(transform.id).definition != object.definition) {
        verify(transform, report);
        return;
    }
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(object.id, snapshot);
    const std::optional<Progress> progress = read_progress(object.id);
    if (!cursor || !progress) {
        return;
    }
    const Definition definition = Definition::of(object);
    const ResolvedQuery query = resolve(definition, object.id);
    if (awaits_restating(object, query, *progress, cursor->lsn)) {
        return;
    }
    const pg::LocalSettings settings;
    query.pin_settings(settings);
    const Verifier verifier(object, definition, query, *progress, report);
    verifier.check_table();
    if (store != 0) {
        verifier.check_history(catalog::get_instance(store));
    }
}

} // namespace cdc::transform
