// The functions in the triggers, indexes, checks and defaults that users have given to pg_cdc's tables.
//
// Their bodies may rely on the search_path, which RunAs has fixed. They get the path that a new session of the current
// user has, followed by their own schemas. Whoever can create in a schema of that path could have a function of theirs
// called instead, so a schema is left out unless all such roles have the current user's rights already.
#pragma once

#include "pg/server.hpp"

namespace cdc::pg {

class AttachedCode {
public:
    AttachedCode() = default;
    explicit AttachedCode(Relation table) { add(table); }

    // Adds the table's functions that aren't written in C and don't set a search_path. It calls none of them.
    void add(Relation table);
    bool empty() const { return uses_.empty(); }

    // Runs `body` under that path, if within RunAs. An error for a name that isn't found names the trigger or index.
    template <class Body>
    void run(const Body& body) {
        empty() ? body() : run_under_path(body);
    }

    // Whether a schema has been left out of the path.
    bool lacks_schemas();

    // Whether one of the functions is SECURITY DEFINER, and has an owner whose rights a role lacks.
    bool has_definer_above(Oid role) const;

private:
    struct Use {
        String user; // `trigger "audit" on ods_internal.t__prior`
        Oid function;
        Oid definer; // InvalidOid unless it is SECURITY DEFINER
    };

    void add_function(Oid function, FunctionRef<String()> user);
    void add_expression(const char* stored, FunctionRef<String()> user);
    void choose_path();
    void run_under_path(FunctionRef<void()> body);
    void explain(ErrorData& error) const;

    Vector<Use> uses_;
    String path_;      // empty until it is needed
    Strings left_out_; // schemas
    MemoryContext memory_ = CurrentMemoryContext;
};

// Whether an error says that a statement in a function's body has a name that wasn't found.
bool is_unknown_name(const ErrorData& error);

} // namespace cdc::pg
