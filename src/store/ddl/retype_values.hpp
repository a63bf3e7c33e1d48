// The new values of retyped columns: which stored values a conversion reads, and the SQL that converts them.
#pragma once

#include "pg/callback.hpp"
#include "store/ddl/column_relations.hpp"
#include "store/ddl/retype.hpp"

namespace cdc::store::retype {

// A change table's row holds two images of the source's row, if it is an update.
enum class Side { row, before_update };

// Empty for a relation that holds no images of rows.
Vector<Side> sides_of(const ColumnRelation& relation);

Vector<catalog::StoredColumn> inputs_of(const catalog::Instance& instance, const Retyping& retyping);

// Whether an unqualified row's mask has the bit of one of the conversion's inputs.
Sql any_input_changed(const catalog::Instance& instance, const Retyping& retyping);

// Tries a conversion on all stored values, and sets the retyping's `has_misfits` and `keeps_originals`.
void survey(const catalog::Instance& instance, Retyping& retyping);

// Gives expressions over an unqualified row, which call back into the conversions.
class Converter {
public:
    Converter(const catalog::Instance& instance, const Vector<Retyping>& retypings)
        : instance_(instance), retypings_(retypings) {}
    Converter(const Converter&) = delete;
    Converter& operator=(const Converter&) = delete;

    // The expressions can be evaluated only while `body` runs.
    void run(FunctionRef<void()> body) { callback_.run(body); }

    // The new value, which is NULL for a misfit.
    Sql converted(const Retyping& retyping, Side side);

    // The old value if it is a misfit, and otherwise NULL.
    Sql misfit(const Retyping& retyping, Side side);

    // Answers a call of one of those expressions.
    NullableDatum operator()(int task, const pg::Row& arguments) const;

private:
    int first_task_of(const Retyping& retyping) const { return 2 * static_cast<int>(&retyping - retypings_.data()); }

    const catalog::Instance& instance_;
    const Vector<Retyping>& retypings_;
    pg::Callback callback_{pg::Callback::Function(*this)};
};

} // namespace cdc::store::retype
