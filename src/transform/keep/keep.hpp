// Keeping a transform's table and store equal to its query: what the rest of pg_cdc asks of this folder.
//
// Unless a function says otherwise, it runs as the transform's owner, and the caller holds the transform's lock and
// those of the models that it reads. The table is the transform's relation in catalog::role::table.
#pragma once

#include "model/base/model.hpp"

namespace cdc::transform {

// Makes the side tables that the stored definition needs, in place of any that it has, and has the next apply restate
// the transform. Call it after each declaration, once the table and the store have their shapes. The side tables are
// relations of the transform, and so go with it. A table that lacks the unique index on the present key is emptied,
// and gets that index once it is filled.
void make_side_tables(const catalog::Object& transform);

// Has the next apply restate the transform, because the past of an input or its types have changed. Any role may call
// it. It marks the transform as due.
void outdate(const catalog::Object& transform);

// model/base/model.hpp describes these three calls. Without `from`, apply restates: it computes all of the past that
// the inputs retain, and rewrites what differs. Outcome::changes then counts what it had to write, so that is also
// cdc_rebuild. If the past has changed, the models that read the store are outdated, and strands_readers is set.
bool has_work(const catalog::Object& transform);
model::Outcome apply(const catalog::Object& transform, std::optional<Lsn> from, Lsn through);
void verify(const catalog::Object& transform, FunctionRef<void(const String& key, const String& problem)> report);

} // namespace cdc::transform
