// An input made ready to turn a source's versions into spans of a model's values.
#pragma once

#include "model/base/definition.hpp"
#include "model/input/lookup.hpp"

namespace cdc::model {

// Whether an error comes from the values at hand, and so would come again however often they were read.
bool is_data_error(const ErrorData* error);

// The value of a fact that its lookups AS OF event_time go by. Without it, or if it is NULL, they go by the last of the
// values that a version comes with.
inline constexpr const char* event_time_value = "hdr__event_time";

// What an expression that fails on a row does to the pass.
enum class OnError {
    raise,
    skip, // costs a subtransaction for each row
};

// The types that some values, by name, must be converted to.
using WantedTypes = Map<String, pg::ColumnType>;

// Runs what a user wrote, so it is made and used as the model's owner, under pg::pin_syntax().
class Projection {
public:
    // An error if a source has lost a column that the input reads.
    // `model` and its `definition` outlive the projection.
    Projection(const catalog::Object& model, const Definition& definition, const Input& input,
               const WantedTypes& wanted);

    const Input& input() const { return input_; }
    const Origin& source() const { return *source_; }
    const Vector<Lookup>& lookups() const { return lookups_; }

    // Whether it has a lookup AS OF event_time, and whether what one finds can decide if a source row makes a row.
    bool has_past_lookups() const { return !past_tables_.empty(); }
    bool past_lookups_can_omit_rows() const;

    // The values that it computes, and the source's columns that it needs for them.
    const Fields& fields() const { return fields_; }
    const Fields& source_fields() const { return source_fields_; }
    Strings source_columns_behind(const Strings& value_names) const; // and behind the filter
    Strings columns_read_in(std::size_t table) const;                // the lookups count from 1

    const ModelState& state() const { return definition_.state; }

    // The type of a key column's oldest values, if the model must go on holding those; see model/retype/retyping.hpp.
    std::optional<pg::ColumnType> kept_key_type(const String& name) const;

    // Whether the business key has one of these columns of the source.
    bool is_keyed_by(const Strings& columns) const;

    // The values that come, or once came, from the erased columns of one of its tables.
    Strings values_erased_in(std::size_t table, const ErasedValues& erased) const;

    // The types of the columns that the input reads, in the source and the lookups.
    Strings read_types() const;

    // Before this instant, an expression may meet an old value that has no form in its column's type and that it can't
    // take as it was. The model's rows from that time stay as they are.
    TimestampTz computable_from() const { return needs_converted_values_ ? converted_until_ : DT_NOBEGIN; }

    // Until when the store lacks values that it reads, or that one of its own is computed from.
    TimestampTz unknown_until() const { return unknown_until_; }
    TimestampTz unknown_until(std::size_t value) const { return values_[value].doubts.until; }

    // The model's rows from before this instant have values that the store lacks, from an earlier column of that name.
    TimestampTz kept_until() const;

    // Whether the projection does more than copy columns.
    bool can_fail() const { return can_fail_; }

    void open(const Extent& extent, OnError on_error);

    // Adds the spans that a version makes from `since` on: none while the filter rejects it. Their values start with
    // the version's. The source's fields are in `row` from `first` on.
    void project(const Span& version, const pg::Row& row, int first, TimestampTz since, Vector<Span>& spans);

private:
    // The positions of a column that has misfits, and of the extra column that has those too.
    using Misfits = Vector<std::pair<int, int>>;

    // The extra columns that say whether something is computed from a value that the store lacks.
    struct Doubts {
        Set<int> flags;
        TimestampTz until = DT_NOBEGIN;
    };

    // Either a source's field or an expression.
    struct Value {
        std::size_t field = 0;
        ExprState* expression = nullptr;
        Set<int> positions = {};
        Misfits misfits = {};
        ExprState* for_misfits = nullptr; // the same expression on the extra columns, if it can be read so
        Doubts doubts = {};
    };

    void add_table(const Reading& table);
    std::optional<int> extra_position(int position, Map<String, String> Origin::*kind) const;
    Misfits misfits_among(const Set<int>& positions) const;
    Doubts doubts_about(const Set<int>& positions);
    std::optional<int> erasure_flag(int position);
    bool is_unknown(const Value& value) const;
    String on_readable_columns(const String& written) const;
    pg::Expression read(const String& written, bool is_condition) const;
    Value compile(const String& written, const pg::Expression& expression, const pg::ColumnType& type,
                  bool is_condition);
    void add_value(const Mapping& mapping, const WantedTypes& wanted);
    void require_own_code() const;
    std::optional<int> misfit_at_hand(const Misfits& misfits) const;
    [[noreturn]] void fail_for_misfit(int position) const;
    Cell evaluate(const Value& value) const;
    void order_lookups();
    bool reads_past(const Value& value) const;
    Vector<Span> matches_of(std::size_t lookup, const Span& span, TimestampTz start);
    void join(std::size_t step, Span span, TimestampTz since, Vector<Span>& spans);
    void finish(Span span, Vector<Span>& spans) const;
    const ErrorData* guarded(FunctionRef<void()> body) const;

    const catalog::Object& model_;
    const Definition& definition_;
    Input input_; // its key has the readable columns
    const Origin* source_;
    Vector<const Origin*> origins_;
    pg::Scope scope_;
    Set<int> positions_; // that are read; the source's come first
    Vector<Lookup> lookups_;
    Vector<Set<int>> lookup_positions_;     // that each one's condition reads
    Vector<std::size_t> lookup_order_;      // those that the event time needs come first
    Set<std::size_t> past_tables_;          // that are looked up AS OF event_time, or by way of such a table
    std::optional<std::size_t> event_time_; // among the values
    Fields fields_;
    Fields source_fields_;
    Vector<Value> values_;
    Value filter_;
    Vector<Misfits> lookup_misfits_;
    Vector<Doubts> lookup_doubts_; // about which row each finds
    TimestampTz unknown_until_ = DT_NOBEGIN;
    Set<int> erased_;               // the extra columns that say whether a value is erased,
    Set<int> erased_in_key_;        // and those of them that are about the business key
    Vector<int> originals_changed_; // the extra columns that say so, for the attributes whose changes make versions
    Vector<TimestampTz> starts_;    // of each table's version at hand
    TimestampTz converted_until_;
    bool needs_converted_values_ = false;
    bool can_fail_ = false;
    std::optional<pg::Evaluator> evaluator_;
    OnError on_error_ = OnError::raise;
    Vector<Cell> row_;
};

} // namespace cdc::model
