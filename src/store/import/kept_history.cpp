#include "store/import/kept_history.hpp"

#include "pg/conversion.hpp"
#include "pg/error.hpp"
#include "store/schema/key.hpp"

extern "C" {
#include "common/hashfn.h"
#include "optimizer/optimizer.h"
}

namespace cdc::store {
namespace {

// What stands for a start that is missing or infinite: models and the packed headers need a finite one.
constexpr TimestampTz year_1 = -730119 * USECS_PER_DAY;

// The captured columns that a relation has, as an INSERT would convert them.
class MatchedColumns {
public:
    MatchedColumns(const catalog::Instance& instance, Oid relation, const Period& period, const Strings& names)
        : instance_(instance), relation_(relation), image_(capture::Image::allocate(instance.columns.size())) {
        const Vector<pg::Column> all = pg::columns_of(relation);
        Vector<pg::Column> found;
        for (const String& name : names) {
            if (const pg::Column* column = pg::find_column(all, name)) {
                const bool is_range = period.is_range(name);
                found.push_back({.name = name, .type = is_range ? column->type.base() : column->type});
                values_.push_back(is_range ? period.open_range() : Sql(Identifier{name}));
            } else if (instance.find_column(name)->key_position > 0) {
                pg::fail(ERRCODE_UNDEFINED_COLUMN,
                         text("cannot import {}: it lacks the key column \"{}\"", pg::display_name(relation), name),
                         {.hint = "Columns are matched by name. Import a view that renames them."});
            }
        }
        const pg::Scope scope(found);
        evaluator_.emplace(scope);
        for (const pg::Column& column : found) {
            const catalog::StoredColumn* stored = instance.find_column(column.name);
            matches_.push_back({stored, cast_for(column, *stored, scope)});
        }
    }

    Sql list() const { return join(values_); }
    int size() const { return static_cast<int>(matches_.size()); }

    Strings names() const {
        Strings found;
        for (const Match& match : matches_) {
            found.push_back(match.column->name);
        }
        return found;
    }

    // Of a row that begins with list(). It lasts until the next call.
    const capture::Image& image_of(const pg::Row& row) {
        std::optional<pg::RunAs> owner;
        if (runs_users_code_) {
            owner.emplace(instance_.owner());
        }
        evaluator_->reset();
        for (int i = 0; i < size(); ++i) {
            NullableDatum value{row.datum(i), row.is_null(i)};
            if (matches_[i].cast != nullptr) {
                value = convert(i, value);
            }
            image_.values[matches_[i].column->ordinal - 1] = value.value;
            image_.nulls[matches_[i].column->ordinal - 1] = value.isnull;
        }
        return image_;
    }

private:
    struct Match {
        const catalog::StoredColumn* column;
        ExprState* cast; // null if the values fit as they are
    };

    // A domain's checks and a user's casts run as the instance's owner, whoever imports.
    ExprState* cast_for(const pg::Column& column, const catalog::StoredColumn& stored, const pg::Scope& scope) {
        if (column.type.type == stored.type.type &&
            (stored.type.modifier == -1 || stored.type.modifier == column.type.modifier)) {
            return nullptr;
        }
        const pg::RunAs owner(instance_.owner());
        const std::optional<pg::Expression> cast =
            pg::parse_expression(Sql(Identifier{column.name}).text(), scope).assigned_to(stored.type);
        if (!cast) {
            pg::fail(ERRCODE_DATATYPE_MISMATCH,
                     text("column \"{}\" of {} is of type {}, where {} is needed", column.name,
                          pg::display_name(relation_), format_type_be(column.type.type),
                          format_type_be(stored.type.type)),
                     {.hint = "Import a view that converts it."});
        }
        runs_users_code_ |= !pg::is_built_in(column.type.type) || !pg::is_built_in(stored.type.type);
        return ExecInitExpr(expression_planner(cast->tree), nullptr);
    }

    NullableDatum convert(int i, NullableDatum value) const {
        evaluator_->set(i, value);
        const ErrorData* error = pg::catch_error([&] { value = evaluator_->evaluate(matches_[i].cast); });
        if (error != nullptr) {
            pg::fail(error->sqlerrcode, text("cannot import column \"{}\" of {}: {}", matches_[i].column->name,
                                             pg::display_name(relation_), error->message));
        }
        return value;
    }

    const catalog::Instance& instance_;
    Oid relation_;
    capture::Image image_;
    Vector<Sql> values_;
    Vector<Match> matches_;
    std::optional<pg::Evaluator> evaluator_;
    bool runs_users_code_ = false;
};

// dbt and pg_cdc can give a deleted key a row of its own, which leaves the same gap as no row.
Sql is_no_delete(const catalog::Instance& instance, Oid relation) {
    for (const char* flag : {"dbt_is_deleted", "hdr__deleted"}) {
        if (get_attnum(relation, flag) != InvalidAttrNumber && instance.find_column(flag) == nullptr) {
            return sql("(pg_catalog.lower({flag}::pg_catalog.text) OPERATOR(pg_catalog.=) 'true') IS NOT TRUE",
                       {{"flag", Identifier{flag}}});
        }
    }
    return "true";
}

class KeptReader {
public:
    KeptReader(const catalog::Instance& instance, const Period& period, TimestampTz first_load, PastRows& rows)
        : instance_(instance), key_(instance.key_indexes()), first_load_(first_load), rows_(rows) {
        for (const catalog::StoredColumn& column : instance.columns) {
            if (!column.dropped && period.is_end(column.name)) {
                end_column_ = column.ordinal - 1;
            }
        }
    }

    // Returns the names of the columns that it has read.
    Strings read(Oid relation, const Period& period, const Strings& names, const Sql& condition, bool is_source) {
        relation_ = relation;
        MatchedColumns columns(instance_, relation, period, names);
        const Sql query =
            sql("SELECT {columns}, {bounds} FROM {relation} WHERE {condition}", {{"columns", columns.list()},
                                                                                 {"bounds", period.bounds()},
                                                                                 {"relation", pg::name_of(relation)},
                                                                                 {"condition", condition}});
        pg::for_each_row(query, {}, {.see = pg::See::active, .as_table_owner = is_source},
                         [&](const pg::Row& row) { take(columns, row, is_source); });
        return columns.names();
    }

    bool has_open_rows() const { return has_open_rows_; }
    int64 fingerprint() const { return static_cast<int64>(fingerprint_); }
    TimestampTz first_end() const { return first_end_; }

private:
    void take(MatchedColumns& columns, const pg::Row& row, bool is_source) {
        const int first = columns.size();
        const TimestampTz start = row.optional<int64>(first).value_or(DT_NOBEGIN);
        const TimestampTz from = start == DT_NOBEGIN ? year_1 : start;
        const TimestampTz to = row.optional<int64>(first + 1).value_or(DT_NOEND);
        if (row.is_null(first + 2)) {
            refuse(ERRCODE_NULL_VALUE_NOT_ALLOWED, columns.image_of(row), "has a NULL period");
        }
        if (row.get<bool>(first + 2) || start == to || from == to) {
            return;
        }
        if (from > to) {
            refuse(ERRCODE_DATA_EXCEPTION, columns.image_of(row), "ends before it starts");
        }
        has_open_rows_ |= to > now_;
        if (from >= first_load_) {
            return;
        }
        const PastRow past{columns.image_of(row), from, std::min(to, first_load_), is_source};
        if (std::ranges::any_of(key_, [&](int i) { return past.image.nulls[i]; })) {
            refuse(ERRCODE_NOT_NULL_VIOLATION, past.image, "has a NULL in its key");
        }
        rows_.add(past);
        first_end_ = std::min(first_end_, past.to);
        add_to_fingerprint(past);
    }

    // The end of an open row is filled in when the row is replaced, so it must not count as a value.
    void add_to_fingerprint(const PastRow& row) {
        if (end_column_) {
            row.image.nulls[*end_column_] = true;
        }
        const std::array period{row.from, row.to};
        fingerprint_ += hash_bytes_extended(reinterpret_cast<const unsigned char*>(period.data()), sizeof(period),
                                            image_hash(instance_, row.image));
    }

    [[noreturn]] void refuse(int sqlstate, const capture::Image& image, const char* fault) const {
        pg::fail(sqlstate,
                 text("cannot import {}: a row with {} {}", pg::display_name(relation_), describe_key(instance_, image),
                      fault),
                 {.hint = "Mend the row, or import a view that leaves it out."});
    }

    const catalog::Instance& instance_;
    Vector<int> key_;
    TimestampTz first_load_;
    PastRows& rows_;
    std::optional<int> end_column_; // the stored column that is called as the period's end
    TimestampTz now_ = GetCurrentTimestamp();
    Oid relation_ = InvalidOid;
    bool has_open_rows_ = false;
    uint64 fingerprint_ = 0;
    TimestampTz first_end_ = DT_NOEND;
};

} // namespace

KeptHistory read_kept_history(const catalog::Instance& instance, Oid relation, const Period& period,
                              TimestampTz first_load, PastRows& rows) {
    const pg::LocalSettings settings;
    settings.set("row_security", "off"); // a policy that would hide rows is an error
    KeptReader reader(instance, period, first_load, rows);
    const Strings names = reader.read(relation, period, instance.live_names(), is_no_delete(instance, relation), false);
    if (!reader.has_open_rows() && instance.source != InvalidOid && instance.source != relation) {
        if (const std::optional<Period> own = period.of_present_rows(instance.source)) {
            const pg::RunAs owner(instance.owner());
            reader.read(instance.source, *own, names, own->has_start(), true);
        }
    }
    KeptHistory kept{{}, reader.fingerprint(), reader.first_end()};
    for (const catalog::StoredColumn& column : instance.columns) {
        if (!column.dropped && !contains(names, column.name)) {
            kept.missing_columns.push_back(column.ordinal);
        }
    }
    return kept;
}

} // namespace cdc::store
