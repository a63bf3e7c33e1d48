#include "pg/error.hpp"

extern "C" {
#include "utils/resowner.h"
}

namespace cdc::pg {

// What ereport() does, but with the caller's location.
void report(int level, int sqlstate, const String& message, const Advice& advice, Location location) {
    if (!errstart(level, nullptr)) {
        return;
    }
    errcode(sqlstate);
    errmsg("%s", message.c_str());
    if (!advice.detail.empty()) {
        errdetail("%s", advice.detail.c_str());
    }
    if (!advice.hint.empty()) {
        errhint("%s", advice.hint.c_str());
    }
    errfinish(location.file_name(), static_cast<int>(location.line()), location.function_name());
}

void fail(int sqlstate, const String& message, const Advice& advice, Location location) {
    report(ERROR, sqlstate, message, advice, location);
    pg_unreachable();
}

ErrorData* catch_error(FunctionRef<void()> body) {
    MemoryContext context = CurrentMemoryContext;
    ErrorData* volatile error = nullptr;
    PG_TRY();
    { guard(body); }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        error = CopyErrorData();
        FlushErrorState();
    }
    PG_END_TRY();
    return error;
}

namespace {

ErrorData* in_subtransaction(FunctionRef<void()> body, bool keeps_work) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(context);
    ErrorData* error = catch_error([&] {
        body();
        if (keeps_work) {
            ReleaseCurrentSubTransaction();
        }
    });
    if (error != nullptr || !keeps_work) {
        RollbackAndReleaseCurrentSubTransaction();
    }
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    if (error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
        ReThrowError(error);
    }
    return error;
}

} // namespace

ErrorData* attempt(FunctionRef<void()> body) {
    return in_subtransaction(body, true);
}

ErrorData* try_out(FunctionRef<void()> body) {
    return in_subtransaction(body, false);
}

void dry_run(FunctionRef<void()> body) {
    if (ErrorData* error = try_out(body)) {
        ReThrowError(error);
    }
}

} // namespace cdc::pg
