// pg_cdc_test: a library for the regression tests alone, which is never installed. Its functions call parts of pg_cdc
// that SQL can't call directly, so pg_cdc must be loaded first.
#include "pg/server.hpp"

extern "C" {
PG_MODULE_MAGIC;
}
