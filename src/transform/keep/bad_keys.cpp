#include "transform/keep/bad_keys.hpp"

#include "pg/writer.hpp"
#include "pg/instants.hpp"

namespace cdc::transform {
namespace {

// The places of the side table's other columns, counted from the end of the key.
constexpr int failure_offset = 0;
constexpr int rows_offset = 1;

constexpr int most_lines_logged = 1000;

} // namespace

Vector<pg::Column> bad_key_columns(const ResultShape& shape) {
    Vector<pg::Column> columns;
    for (const model::Field& field : shape.key_type.fields()) {
        columns.push_back({.name = field.name, .type = field.type});
    }
    columns.push_back({"hdr__failure", model::plain_type(TEXTOID)});
    columns.push_back({"hdr__rows", {INT8OID}});
    columns.push_back({"hdr__message", model::plain_type(TEXTOID)});
    return columns;
}

String summarize_bad_keys(Oid table) {
    const pg::Row found = pg::query(Sql(R"(SELECT min(hdr__message COLLATE "C"), count(*) FROM )") + pg::name_of(table),
                                    {}, {.see = pg::See::latest})
                              .front();
    const int64 others = found.get<int64>(1) - 1;
    return others > 0 ? text("{} (and {} more, see cdc.error_log)", found.get<String>(0), others)
                      : found.get<String>(0);
}

BadKeys::BadKeys(const catalog::Object& transform, const ResultShape& shape, Oid table, bool has_rows,
                 TimestampTz logged_until)
    : transform_(transform), shape_(shape), table_(table), logged_until_(logged_until), added_(bad_key_columns(shape)) {
    if (has_rows) {
        positions_in(pg::OpenRelation(table, AccessShareLock), bad_key_columns(shape)); // checks the types
        known_.emplace(table, shape.key_type);
    }
}

std::optional<Problem> BadKeys::take(Cells key) {
    TupleTableSlot* found = known_ ? known_->find(key) : nullptr;
    if (found == nullptr) {
        return std::nullopt;
    }
    taken_.push_back(found->tts_tid);
    const pg::Row row(found);
    const auto first = static_cast<int>(key.size());
    return Problem{row.get<String>(first + failure_offset), row.get<int64>(first + rows_offset)};
}

String BadKeys::message(Cells key, const Problem& problem) const {
    if (key.empty()) {
        return problem.failure.empty() ? String("the query gives more than one row, and has no key") : problem.failure;
    }
    return text("key {}: {}", shape_.display(key), problem.reason());
}

void BadKeys::set(Cells key, const Problem& problem) {
    Vector<Datum> values;
    Vector<bool> nulls;
    for (const Cell& part : key) {
        values.push_back(part.value);
        nulls.push_back(part.isnull);
    }
    for (const pg::Value& value :
         {pg::Value(problem.failure), pg::Value(problem.rows), pg::Value(message(key, problem))}) {
        values.push_back(value.datum);
        nulls.push_back(false);
    }
    added_.add(values.data(), nulls.data());
}

void BadKeys::log(Cells key, const Problem& problem, TimestampTz since, bool is_current) {
    if ((since <= logged_until_ && !is_current) || logged_ == most_lines_logged) {
        return;
    }
    ++logged_;
    catalog::log_error(transform_, problem.failure.empty() ? ERRCODE_UNIQUE_VIOLATION : ERRCODE_DATA_EXCEPTION,
                       message(key, problem), text("{} at {}", shape_.display(key), pg::instant_text(since)));
}

int64 BadKeys::finish() {
    known_.reset();
    if (taken_.empty() && added_.size() == 0) {
        return 0;
    }
    pg::TableWriter writer(table_);
    const Vector<int> positions = positions_in(writer.relation(), bad_key_columns(shape_));
    for (ItemPointerData& row : taken_) {
        simple_table_tuple_delete(writer.relation(), &row, GetActiveSnapshot());
    }
    added_.rewind();
    while (TupleTableSlot* slot = added_.next()) {
        const pg::Row values(slot);
        const pg::NewRow row = writer.row();
        for (int i = 0; i < std::ssize(positions); ++i) {
            row.set(positions[i], values.datum(i), values.is_null(i));
        }
        writer.insert(row);
    }
    writer.finish();
    return added_.size() - std::ssize(taken_);
}

} // namespace cdc::transform
