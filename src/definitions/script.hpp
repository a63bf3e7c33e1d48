// Statements, with the role and the settings that each must run under.
#pragma once

#include "definitions/call.hpp"

namespace cdc::definitions {

// The statements that make one object.
struct Passage {
    String statements;
    Oid role = InvalidOid;             // who is to own the object; invalid if it doesn't matter who makes it
    Map<String, String> settings = {}; // those that the statements' meaning depends on
};

class Script {
public:
    void add(const Passage& passage);

    // The text, which ends with the current role and with each setting at its default.
    String finish();

    // Each function is looked up once for a script.
    const Function& function(const String& name);
    const Function& creating(const String& kind);

private:
    String switch_to(Oid role, const Map<String, String>& settings);

    Strings paragraphs_;
    Oid role_ = GetUserId();
    Map<String, String> settings_;
    Map<String, const Function*> functions_;
};

} // namespace cdc::definitions
