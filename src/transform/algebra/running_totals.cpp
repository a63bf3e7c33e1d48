#include "transform/algebra/running_totals.hpp"

#include "pg/error.hpp"
#include "pg/writer.hpp"
#include "transform/algebra/group_totals.hpp"
#include "transform/algebra/partitions.hpp"
#include "transform/query/key_index.hpp"

namespace cdc::transform::algebra {
namespace {

// The values of a row of running totals, over the operand's rows; `ties` gives those of an extreme.
Vector<Sql> totals_values(const Groups& groups, const TotalsLayout& layout, const Instant& instant,
                          FunctionRef<Sql(const Aggregate&)> ties) {
    Vector<Sql> values(layout.columns.size(), "true");
    for (std::size_t i = 0; i < groups.key.size(); ++i) {
        values[i] = groups.key[i].name();
    }
    for (std::size_t i = 0; i < groups.aggregates.size(); ++i) {
        values[layout.value(i)] = groups.aggregates[i].call->at(instant);
        if (layout.ties[i] >= 0) {
            values[layout.ties[i]] = ties(groups.aggregates[i]);
        }
    }
    values.back() = groups.failure ? groups.failure->term->at(instant) : Sql("NULL");
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] =
            model::cast_to("(" + values[i] + ")", layout.columns[i].type) + " AS " + Identifier{layout.columns[i].name};
    }
    return values;
}

void require_layout(Relation table, const TotalsLayout& layout) {
    for (const pg::Column& column : layout.columns) {
        if (pg::require_column(table, column.name, column.type.type) != column.position) {
            pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     text("the columns of {} have been changed", pg::display_name(table->rd_id)),
                     {.hint = "Call cdc_rebuild for its transform."});
        }
    }
}

model::KeyType key_type_of(const TotalsLayout& layout) {
    model::Fields fields;
    for (int i = 0; i < layout.key_size; ++i) {
        fields.emplace_back(layout.columns[i].name, layout.columns[i].type);
    }
    return model::KeyType(fields);
}

Oid checked(Relation table, const TotalsLayout& layout) {
    require_layout(table, layout);
    return table->rd_id;
}

// Takes the operand's changes group by group, in the order of their times.
class Runner {
public:
    Runner(const Grouping& grouping, Pass& pass)
        : grouping_(grouping), groups_(grouping.groups), is_careful_(pass.is_careful), layout_(groups_),
          key_type_(key_type_of(layout_)), totals_(groups_, layout_), table_(pass.totals.at(*groups_.totals)),
          index_(checked(table_.relation(), layout_), key_type_), rescan_(grouping.operand, groups_.key),
          arguments_(groups_.aggregates.size()), output_(pass.new_spool(grouping.wanted)),
          values_(grouping.wanted.size() + 2), nulls_(values_.size(), false) {
        for (const Attribute& attribute : grouping.wanted) {
            positions_.push_back(layout_.position_of(groups_, attribute));
        }
    }

    // The key, an argument for each aggregate, the failure, the time, and whether the row is new.
    Sql query(const Sql& changes) const {
        Vector<Sql> values(layout_.key_size, "true");
        Vector<Sql> order;
        for (std::size_t i = 0; i < groups_.key.size(); ++i) {
            order.push_back(groups_.key[i].name());
            values[i] = model::cast_to(order.back(), layout_.columns[i].type);
        }
        for (const Aggregate& each : groups_.aggregates) {
            values.push_back(each.argument ? model::cast_to(each.argument->name(), each.argument->type) : Sql("true"));
        }
        order.emplace_back("hdr__time");
        return sql("SELECT {values}, {failure}, hdr__time, hdr__at = hdr__time FROM ({rows}) hdr__d "
                   "ORDER BY {order}, hdr__at DESC",
                   {{"values", join_each(values, [](const Sql& value) { return value + " AS hdr__value"; })},
                    {"failure", groups_.row_failure ? groups_.row_failure->name() : Sql("NULL")},
                    {"rows", changes},
                    {"order", join(order)}});
    }

    void take(const pg::Row& row) {
        const int rest = layout_.value(arguments_.size());
        const TimestampTz time = row.get<int64>(rest + 1);
        if (!time_ || !key_type_.starts(row, key())) {
            end_group();
            begin_group(row);
        } else if (time != *time_) {
            end_instant();
        }
        if (time != time_) {
            time_ = time;
            existed_ = exists();
            if (existed_ && shows_aggregates()) {
                emit(time - 1);
            }
        }
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            arguments_[i] = {row.datum(layout_.value(i)), row.is_null(layout_.value(i))};
        }
        has_failure_ |= !row.is_null(rest);
        totals_.add({arguments_.data(), arguments_.size()}, row.get<bool>(rest + 2), !row.is_null(rest));
    }

    const Spool& finish() {
        end_group();
        table_.finish();
        return output_;
    }

private:
    bool exists() const { return groups_.key.empty() || totals_.rows() > 0; }
    bool shows_aggregates() const { return grouping_.wanted.size() > grouping_.identity.size(); }
    model::Cells key() const { return totals_.cells().first(layout_.key_size); }

    void begin_group(const pg::Row& row) {
        const model::Cells key = model::copy_cells(key_type_.fields(), row);
        stored_ = index_.find(key);
        stored_ != nullptr ? totals_.load(pg::Row(stored_)) : totals_.clear(key);
        has_failure_ = !totals_.cells()[layout_.failure()].isnull;
        if (has_failure_ && !is_careful_) {
            pg::fail(ERRCODE_DATA_EXCEPTION, "an expression has failed for a row of a changed group");
        }
    }

    // A careful pass may meet a failed row that an earlier pass never counted, so such a group's count says nothing.
    void end_instant() {
        if (!totals_.settle()) {
            const model::Cells own_key = model::make_cells(layout_.key_size);
            for (int i = 0; i < layout_.key_size; ++i) {
                own_key[i] = key_type_.fields()[i].copy(key()[i]);
            }
            const bool is_empty = !exists() && !has_failure_;
            totals_.clear(own_key);
            if (!is_empty) {
                rescan_.run(
                    own_key.first(groups_.key.size()), *time_, [&](const Sql& rows) { return rescan_of(rows); },
                    [&](const pg::Row& row) { totals_.load(row); });
            }
        }
        if (exists() && (shows_aggregates() || !existed_)) {
            emit(*time_);
        } else if (!exists() && existed_ && !shows_aggregates()) {
            emit(*time_ - 1);
        }
    }

    Sql rescan_of(const Sql& rows) const {
        const Instant instant{"$1"};
        const auto ties = [&](const Aggregate& extreme) {
            return sql("SELECT count(*) FROM hdr__group, (SELECT {call} AS hdr__extreme FROM hdr__group) hdr__e "
                       "WHERE record_image_eq(ROW({argument}), ROW({extreme}))",
                       {{"call", extreme.call->at(instant)},
                        {"argument", model::cast_to(extreme.argument->name(), extreme.result.type)},
                        {"extreme", model::cast_to("hdr__extreme", extreme.result.type)}});
        };
        return "WITH hdr__group AS (" + rows + ") " +
               grouping_.aggregate("TABLE hdr__group", totals_values(groups_, layout_, instant, ties));
    }

    void end_group() {
        if (!time_) {
            return;
        }
        end_instant();
        time_.reset();
        const pg::NewRow row = table_.row();
        for (int i = 0; i <= layout_.failure(); ++i) {
            row.set(i, totals_.cells()[i].value, totals_.cells()[i].isnull);
        }
        if (exists()) {
            stored_ != nullptr ? table_.update(stored_, row) : table_.insert(row);
        } else if (stored_ != nullptr) {
            table_.remove(stored_);
        }
    }

    void emit(TimestampTz at) {
        for (std::size_t i = 0; i < positions_.size(); ++i) {
            values_[i] = totals_.cells()[positions_[i]].value;
            nulls_[i] = totals_.cells()[positions_[i]].isnull;
        }
        values_[positions_.size()] = TimestampTzGetDatum(*time_);
        values_.back() = TimestampTzGetDatum(at);
        output_.rows.add(values_.data(), nulls_.data());
    }

    const Grouping& grouping_;
    const Groups& groups_;
    bool is_careful_;
    TotalsLayout layout_;
    model::KeyType key_type_;
    GroupTotals totals_;
    pg::TableWriter table_;
    KeyIndex index_;
    PartitionQuery rescan_;
    Vector<model::Cell> arguments_;

    Spool& output_;
    Vector<int> positions_; // of its attributes among the totals
    Vector<Datum> values_;
    Vector<bool> nulls_;

    std::optional<TimestampTz> time_; // the instant whose rows are being taken
    TupleTableSlot* stored_ = nullptr;
    bool existed_ = false;     // the group, before that instant
    bool has_failure_ = false; // in any of the group's rows so far
};

} // namespace

StateShape shape_of_totals(const Grouping& grouping) {
    const TotalsLayout layout(grouping.groups);
    return {layout.columns, static_cast<std::size_t>(layout.key_size)};
}

Sql rows_of_totals(const Grouping& grouping, Oid table) {
    const TotalsLayout layout(grouping.groups);
    const auto value = [&](const Attribute& attribute) {
        return model::cast_to(Identifier{layout.columns[layout.position_of(grouping.groups, attribute)].name},
                              attribute.type) +
               " AS " + attribute.name();
    };
    // A plain tree has no place for a group's failure, so it raises an error, as computing the group would.
    return sql(
        "SELECT {values} FROM {table} WHERE {is_sound}",
        {{"values", join_each(grouping.wanted, value)},
         {"table", pg::name_of(table)},
         {"is_sound", grouping.groups.failure ? Sql("true") : Sql("coalesce((failure || '!')::boolean, true)")}});
}

void start_totals(const Grouping& grouping, const Instant& instant) {
    const Oid table = instant.totals->at(*grouping.groups.totals);
    const TotalsLayout layout(grouping.groups);
    pg::execute(Sql("DELETE FROM ") + pg::name_of(table));
    const Vector<Sql> values = totals_values(grouping.groups, layout, instant,
                                             [&](const Aggregate& extreme) { return extreme.least_ties->at(instant); });
    pg::TableWriter writer(table);
    require_layout(writer.relation(), layout);
    pg::for_each_row(grouping.aggregate(grouping.operand->rows_at(instant), values), {}, {.see = pg::See::active},
                     [&](const pg::Row& row) {
                         const pg::NewRow stored = writer.row();
                         for (int i = 0; i <= layout.failure(); ++i) {
                             stored.set(i, row.datum(i), row.is_null(i));
                         }
                         writer.insert(stored);
                     });
    writer.finish();
}

std::optional<Sql> advance_totals(const Grouping& grouping, Pass& pass) {
    const std::optional<Sql> changes = pass.changes(grouping.operand);
    if (!changes) {
        return std::nullopt;
    }
    Runner runner(grouping, pass);
    pg::for_each_row(runner.query(*changes), {}, pass.options(), [&](const pg::Row& row) { runner.take(row); });
    const Spool& output = runner.finish();
    return output.rows.size() > 0 ? std::optional(output.select()) : std::nullopt;
}

} // namespace cdc::transform::algebra
