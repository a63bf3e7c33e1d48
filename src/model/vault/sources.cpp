#include "model/vault/sources.hpp"

#include "model/base/column_uses.hpp"
#include "model/declare/declare.hpp"
#include "pg/error.hpp"

namespace cdc::model {
namespace {

// The references may come in any order.
void add_link_key(Resolver& resolver, const Request& request, const VaultTable& link) {
    const Strings written = request.arguments.list("hubs");
    for (std::size_t i = 0; i < link.definition.references.size(); ++i) {
        const VaultTable hub = link.referenced(i);
        const String& role = link.definition.references[i].role;
        const auto is_its = [&](const String& each) {
            const ReferenceClause clause = read_reference(each);
            const catalog::Object named = named_model(clause.model, {"hub"}, catalog::owner_of(link.object));
            return named.id == hub.object.id && role_of(clause, hub.definition) == role;
        };
        const auto found = std::find_if(written.begin(), written.end(), is_its);
        if (found == written.end() || written.size() != link.definition.references.size()) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("hubs must have one reference for each role of {}", link.object.display()),
                     {.hint = text("One is '{}(...) AS {}'.", hub.object.name, quote_identifier(role.c_str()))});
        }
        add_referenced_key(resolver, read_reference(*found), hub);
    }
    resolver.add_key(request.arguments.has("dependent_keys") ? request.identifiers("dependent_keys")
                                                             : link.extra_key());
}

} // namespace

Resolver vault_resolver(const Declaration& declaration) {
    Resolver resolver(declaration);
    const Origin& source = resolver.source();
    if (source.object.is_model()) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                 text("the source of a {} must be a table, not {}", declaration.request.kind, source.object.display()));
    }
    const Definition* repeated = declaration.repeated();
    resolver.input().label = declaration.request.arguments.has("record_source")
                                 ? declaration.request.arguments.text("record_source")
                             : repeated != nullptr ? repeated->inputs.front().label
                                                   : source.name.display();
    const catalog::Options& arguments = declaration.request.arguments;
    if (arguments.has("record_source_column")) {
        resolver.add_value(record_source_value, arguments.text("record_source_column"));
    }
    if (arguments.has("load_date")) {
        resolver.add_time(own_time_value, arguments.text("load_date"));
    } else if (arguments.has("time_zone") && declaration.request.time_zone() != "UTC") {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "time_zone needs a load_date in the same call",
                 {.detail = "It is the zone in which a load date without a zone is read."});
    }
    return resolver;
}

// The rows that can't be computed again would keep dates of the other sort.
void require_same_dating(const Declaration& declaration, Resolver& resolver) {
    if (declaration.earlier == nullptr || declaration.repeated() != nullptr) {
        return;
    }
    const Input& earlier = declaration.earlier->inputs.front();
    const Input& input = resolver.input();
    if (earlier.own_time().empty() != input.own_time().empty()) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 text("cannot {} the load_date of a {}", input.own_time().empty() ? "remove" : "add",
                      declaration.request.kind),
                 {.hint = "Declare a model of another name."});
    }
    if (earlier.source() == input.source() && earlier.own_time() != input.own_time() &&
        (resolver.source().has_expired() || resolver.source().forgotten_through() != no_lsn)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 text("cannot change the load_date of a {} whose source has lost history", declaration.request.kind),
                 {.hint = "Declare a model of another name."});
    }
}

void keep_added_inputs(const Declaration& declaration, Definition& definition) {
    if (declaration.repeated() == nullptr && definition.state.kept_until) {
        definition.state.kept_until = DT_NOBEGIN;
    }
    for (std::size_t i = 1; declaration.earlier != nullptr && i < declaration.earlier->inputs.size(); ++i) {
        const Input& input = declaration.earlier->inputs[i];
        if (declaration.repeated() == nullptr && !catalog::find_object(input.source())) {
            continue;
        }
        if (input.key.size() != definition.key_names.size()) {
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     text("cannot change the number of key columns while \"{}\" feeds the model",
                          input.via.empty() ? input.source() : input.via),
                     {.hint = "Declare a model of another name."});
        }
        definition.inputs.push_back(input);
    }
}

void add_referenced_key(Resolver& resolver, const ReferenceClause& clause, const VaultTable& referenced) {
    require_columns(clause, referenced.object, referenced.definition.key_names);
    for (const String& written : clause.columns) {
        resolver.add_key({resolver.column(written)});
    }
}

// The input gets no ordinals, so that a hub doesn't fail for a column that only its satellite reads.
Input implied_input(const catalog::Object& via, const Input& input, std::size_t first, std::size_t count) {
    Input implied = input;
    const auto start = input.key.begin() + static_cast<std::ptrdiff_t>(first);
    implied.key.assign(start, start + static_cast<std::ptrdiff_t>(count));
    const auto is_of_satellite = [](const Mapping& value) {
        return value.name != own_time_value && value.name != record_source_value;
    };
    implied.values.erase(std::remove_if(implied.values.begin(), implied.values.end(), is_of_satellite),
                         implied.values.end());
    implied.call.reset();
    implied.tables.front().ordinals.clear();
    implied.via = via.name;
    return implied;
}

catalog::Object add_source(const Request& request) {
    const VaultTable target(named_model(request.name, {"hub", "link"}, GetUserId()));
    for (const String& other : target.is_hub() ? Strings{"hubs", "dependent_keys"} : Strings{"business_key"}) {
        if (request.arguments.has(other)) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                     text("a source of {} takes no {}", target.object.display(), other));
        }
    }
    Request own = request;
    own.kind = target.object.kind;
    const Declaration declaration{own, {}, catalog::owner_of(target.object), nullptr, InvalidOid};
    Resolver resolver = vault_resolver(declaration);
    if (target.is_hub()) {
        resolver.add_business_key();
    } else {
        add_link_key(resolver, request, target);
    }
    resolver.input().call = request.as_called();
    const Input& added = resolver.input();
    require_columns({target.object.name, added.key, {}}, target.object, target.definition.key_names);
    amend(target.object, [&](Definition& definition) {
        const auto has_it = [&](const Input& input) { return input.via.empty() && input.covers(added); };
        if (std::any_of(definition.inputs.begin(), definition.inputs.end(), has_it)) {
            return false;
        }
        const auto first_implied = std::find_if(definition.inputs.begin(), definition.inputs.end(),
                                                [](const Input& input) { return !input.via.empty(); });
        definition.inputs.insert(first_implied, added);
        return true;
    });
    return target.object;
}

} // namespace cdc::model
