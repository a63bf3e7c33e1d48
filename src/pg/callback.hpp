// Letting a generated statement call back into C++ for each row, as the USING clause of a table's rewrite must.
#pragma once

#include "pg/relation.hpp"
#include "pg/value.hpp"

namespace cdc::pg {

struct TypedSql {
    Sql value;
    Oid type;
};

class Callback {
public:
    // `function` is given the `task` and the arguments of a call, and must outlive the callback.
    using Function = FunctionRef<NullableDatum(int task, const Row& arguments)>;
    explicit Callback(Function function) : function_(function) {}

    // An expression that calls the function. No check of a domain runs on its result.
    Sql call(int task, Oid result, const Vector<TypedSql>& arguments);

    // The calls are valid only while `body` runs.
    void run(FunctionRef<void()> body);

    // The work of cdc.call_back. Any code that a statement runs can call that, so the types are checked.
    static NullableDatum answer(int number, Oid result, Datum arguments);

private:
    struct Signature {
        int task;
        Oid result;
        Vector<Oid> arguments;
    };

    Function function_;
    Vector<Signature> signatures_;
};

} // namespace cdc::pg
