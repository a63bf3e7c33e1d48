#include "definitions/script.hpp"

#include "pg/memory.hpp"
#include "pg/role.hpp"

namespace cdc::definitions {

void Script::add(const Passage& passage) {
    if (!passage.statements.empty()) {
        paragraphs_.push_back(switch_to(passage.role != InvalidOid ? passage.role : GetUserId(), passage.settings) +
                              passage.statements);
    }
}

String Script::finish() {
    if (const String end = switch_to(GetUserId(), {}); !end.empty()) {
        paragraphs_.back() += end;
    }
    return join(paragraphs_, "\n");
}

// set_config keeps a list's text as it is, where SET would spell it anew.
String Script::switch_to(Oid role, const Map<String, String>& settings) {
    String statements;
    if (std::exchange(role_, role) != role) {
        statements += text("SET ROLE {};\n", quote_identifier(pg::role_name(role).c_str()));
    }
    for (const auto& [name, value] : settings_) {
        if (!settings.contains(name)) {
            statements += text("RESET {};\n", name);
        }
    }
    for (const auto& [name, value] : settings) {
        if (const auto found = settings_.find(name); found == settings_.end() || found->second != value) {
            statements += text("SELECT pg_catalog.set_config('{}', {}, false);\n", name, constant(value));
        }
    }
    settings_ = settings;
    return statements;
}

const Function& Script::function(const String& name) {
    if (!functions_.contains(name)) {
        functions_.emplace(name, pg::make<Function>(name));
    }
    return *functions_.at(name);
}

const Function& Script::creating(const String& kind) {
    String name = String("cdc_create_") + kind;
    std::ranges::replace(name, ' ', '_');
    return function(name);
}

} // namespace cdc::definitions
