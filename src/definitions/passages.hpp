// The statements that make each family of objects as it is now. The caller has checked the owner, and called
// pg::pin_syntax().
#pragma once

#include "catalog/object.hpp"
#include "definitions/script.hpp"

namespace cdc::definitions {

// capture_passages.cpp
Passage task_passage(Script& script, const catalog::Object& task);
Passage table_passage(Script& script, const catalog::Object& table);
Passage followed_schema_passage(Script& script, Oid schema);
Passage consumer_passage(Script& script, const catalog::Object& consumer);

// The calls that index the history of `store`, which users know as `name`.
String history_index_calls(Script& script, const catalog::Object& store, const String& name);

// Whether a FOR ALL TABLES publication exists, under which a call needs allow_publication.
bool is_published();

// A call of cdc_alter.
String alter_call(Script& script, const String& name, const char* option, const catalog::Options& options);

// model_passages.cpp
Passage model_passage(Script& script, const catalog::Object& model);
Passage transform_passage(Script& script, const catalog::Object& transform);

// The call that creates a model, a transform or a cube, and what gives its table the name that it has now.
String creation_of(Script& script, const catalog::Object& model, catalog::Options arguments);

// cube_passage.cpp
Passage cube_passage(Script& script, const catalog::Object& cube);

// job_passage.cpp: also for a file format, a flow, a workflow or a configuration.
Passage job_passage(Script& script, const catalog::Object& object);

} // namespace cdc::definitions
