// Does what a worker does for a table in one transaction, so that a test can act between the pieces of long work.
#include "control/schedule/run.hpp"
#include "pg/error.hpp"

extern "C" {
PG_FUNCTION_INFO_V1(fetch_piece);
Datum fetch_piece(PG_FUNCTION_ARGS) {
    return cdc::pg::guard([&] {
        cdc::control::Run run(cdc::control::Run::Mode::worker);
        return BoolGetDatum(run.fetch(PG_GETARG_INT32(0), false));
    });
}
}
