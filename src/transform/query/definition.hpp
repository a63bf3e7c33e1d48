// A transform as the catalog keeps it in jsonb: names and deparsed text only.
#pragma once

#include "model/base/definition.hpp"
#include "transform/query/query.hpp"
#include "transform/query/state.hpp"

namespace cdc::transform {

struct ColumnReading {
    String name;       // in the query's text, where it stays when the input's column is renamed
    int32 ordinal = 0; // in the input's store; 0 for the vault
    String type;       // when the text was made

    static void fields(auto& self, const auto& field) {
        field("name", self.name);
        field("ordinal", self.ordinal);
        field("type", self.type);
    }
};

struct InputReading {
    String source; // the name of a capture instance, of another transform's store or of a table of the vault
    Vector<ColumnReading> columns;
    String relation = {}; // the name by which the user's query has found it

    catalog::Object object() const; // an error if it is gone

    static void fields(auto& self, const auto& field) {
        field("source", self.source);
        field("relation", self.relation);
        field("columns", self.columns);
    }
};

// A view that the text has in expanded form. Either field identifies it: it may be renamed, or made anew.
struct ExpandedView {
    String name;
    int64 id = 0;

    static void fields(auto& self, const auto& field) {
        field("name", self.name);
        field("id", self.id);
    }
};

struct Definition {
    String written;     // the query as the user wrote it
    String search_path; // by which its names were resolved
    String date_style;  // by which its dates were read

    String text; // deparsed, with its views expanded, over the names of ResolvedQuery::input_name()
    Vector<InputReading> inputs;
    Vector<ExpandedView> views;
    Strings functions; // those in the text that are not built in
    Strings columns;   // of the result
    Strings key;       // columns of the result

    std::optional<Interval> every;
    String time_zone;
    Map<String, String> locale; // the lc_* settings of the declaring session, if the query depends on them
    bool history = false;

    String changed_view;         // one of `views` that has been redefined since the text was made
    bool has_old_labels = false; // `written` has an enum's label that has been renamed since
    int32 revision = 0;          // counts the commands that have changed values without a change to a row

    State state;
    std::optional<model::UserCall> call;

    static void fields(auto& self, const auto& field) {
        field("written", self.written);
        field("search_path", self.search_path);
        field("date_style", self.date_style);
        field("text", self.text);
        field("inputs", self.inputs);
        field("views", self.views);
        field("functions", self.functions);
        field("columns", self.columns);
        field("key", self.key);
        field("every", self.every);
        field("time_zone", self.time_zone);
        field("locale", self.locale);
        field("history", self.history);
        field("changed_view", self.changed_view);
        field("has_old_labels", self.has_old_labels);
        field("revision", self.revision);
        field("state", self.state);
        field("call", self.call);
    }

    static Definition of(const catalog::Object& transform);
    pg::Json to_json() const;

    // Stores the definition, with the other changes to `transform`. The caller holds its lock.
    void save_in(catalog::Object& transform) const;

    // The objects that it reads, for cdc.dependencies. An error if one is gone.
    Vector<ObjectId> reads() const;

    // Whether two declarations ask for the same.
    bool means_the_same(const Definition& other) const;
};

// The arguments of a call. The caller has checked `every` and `time_zone`.
struct QueryRequest {
    String query;
    std::optional<Strings> key_columns = {}; // as the result has them
    std::optional<Interval> every = {};
    String time_zone = "UTC";
    bool history = true;
    Oid owner = InvalidOid; // of the transform, who must be able to read the inputs' whole history
};

// Checks a call and makes its definition, as the current user and by the present search_path. It enables the tables
// that aren't captured. It leaves `state` and `call` empty, and doesn't ask whether the algebra can keep the query.
Definition define(const QueryRequest& request);

// The query over its inputs as they are now, so its columns' types and `not_null` may differ from one call to the next.
// An error if it can't be computed any more. It needs an active snapshot. `transform` is 0 until the object exists.
ResolvedQuery resolve(const Definition& definition, ObjectId transform = 0);

inline ResolvedQuery resolve(const catalog::Object& transform) {
    return resolve(Definition::of(transform), transform.id);
}

// Has the inputs tell a transform of their changes. Call it after each declaration, once the dependencies are set.
void follow_inputs(const catalog::Object& transform);

// Makes the text anew if a view has been redefined or an input's column retyped, and saves it. Call it as the owner and
// under the transform's lock, before resolve() in each apply. ResolvedQuery::basis then tells whether to restate.
void refresh_definition(catalog::Object& transform);

} // namespace cdc::transform
