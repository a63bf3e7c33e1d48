#include "model/retype/expressions.hpp"

#include "model/base/timed_columns.hpp"
#include "model/base/stored_expression.hpp"
#include "model/declare/resolver.hpp"
#include "model/fact/fact_definition.hpp"
#include "model/input/origin.hpp"
#include "model/kind/kinds.hpp"
#include "pg/error.hpp"
#include "model/retype/resolve_again.hpp"

namespace cdc::model {
namespace {

// What a declaration wraps around the expression that it was given.
enum class Wrapping { none, instant, day };

Wrapping wrapping_of(const Definition& definition, const Mapping& value) {
    if (value.name == event_time_value || value.name == own_time_value) {
        return Wrapping::instant;
    }
    for (std::size_t i = 0; i < definition.references.size(); ++i) {
        if (value.name == reference_value(i, 0)) {
            const std::optional<catalog::Object> dimension = catalog::find_object(definition.references[i].model);
            return dimension && dimension->kind == date_dimension_kind.name ? Wrapping::day : Wrapping::none;
        }
    }
    return Wrapping::none;
}

// A dimension of version 0.1.0 has its time zone only in the expression that needed it.
std::optional<String> zone_in(const pg::Expression& instant) {
    const List* arguments = IsA(instant.tree, FuncExpr) ? castNode(FuncExpr, instant.tree)->args : NIL;
    const auto* zone = static_cast<const Const*>(list_length(arguments) == 2 ? linitial(arguments) : nullptr);
    if (zone == nullptr || !IsA(zone, Const) || zone->consttype != TEXTOID || zone->constisnull) {
        return std::nullopt;
    }
    return pg::to_text(TEXTOID, zone->constvalue);
}

// A hub or link has inputs from cdc_add_source, and from the models that refer to it.
std::optional<UserCall> call_behind(const Definition& definition, const Input& input) {
    if (input.via.empty()) {
        return input.call ? input.call : definition.call;
    }
    const std::optional<catalog::Object> via = catalog::find_object(input.via);
    return via ? Definition::of(*via).call : std::nullopt;
}

class InputRewrite {
public:
    InputRewrite(const catalog::Object& model, const ColumnTypes& old_types) : model_(model), old_types_(old_types) {}

    void run(const Definition& definition, Input& input) {
        call_ = call_behind(definition, input);
        for (Reading& table : input.tables) {
            add_table(input, table);
            rewrite(table.condition, true);
        }
        rewrite(input.filter, true);
        for (Mapping& value : input.values) {
            if (const Wrapping wrapping = wrapping_of(definition, value);
                wrapping == Wrapping::none || !wrap_again(value.expression, wrapping)) {
                rewrite(value.expression, false);
            }
        }
    }

    // The filter of a PIT or bridge table is on its first reference.
    void run_on_filter(Definition& definition) {
        add_table({}, {definition.references.front().model});
        rewrite(definition.settings.filter, true);
    }

private:
    void add_table(const Input& input, const Reading& table) {
        const String& source = table.source;
        const catalog::Object source_object = dependency(model_, source);
        const Origin& origin = origin_of(source_object);
        Vector<pg::Column> old_columns = origin.columns;
        const auto types = old_types_.find(source);
        for (pg::Column& column : old_columns) {
            if (types != old_types_.end() && types->second.contains(column.name)) {
                column.type = types->second.at(column.name);
            }
        }
        before_.add(table.alias, origin.name, with_timed_columns(old_columns, input, table));
        after_.add(table.alias, origin.name, with_timed_columns(origin.columns, input, table));
    }

    void rewrite(String& stored, bool is_condition) const {
        if (!stored.empty()) {
            stored = resolve_again(stored, before_, after_, is_condition).value_or(stored);
        }
    }

    // The texts that a declaration may have stored for a value, with today's first.
    static Strings wrapped(const String& value, Wrapping wrapping, const String& zone, const pg::Scope& scope) {
        const std::optional<pg::Expression> inner = try_stored(value, scope, false);
        const Oid type = inner ? inner->type().base().type : TEXTARRAYOID;
        Strings written = wrapping == Wrapping::day ? days_of(value, type, zone) : Strings();
        if (const std::optional<String> instant = instant_of(value, type, zone);
            instant && wrapping == Wrapping::instant) {
            written.push_back(*instant);
        }
        Strings texts;
        for (const String& each : written) {
            if (const std::optional<pg::Expression> whole = try_stored(each, scope, false)) {
                texts.push_back(pg::deparse(*whole, scope));
            }
        }
        return texts;
    }

    // What the declaration was given is the innermost part whose wrapping is the stored text.
    bool wrap_again(String& stored, Wrapping wrapping) const {
        const std::optional<pg::Expression> whole = try_stored(stored, before_, false);
        std::optional<String> zone = whole ? time_zone(*whole) : std::nullopt;
        if (!zone) {
            return false;
        }
        String given;
        pg::for_each_part(*whole, [&](Node* node) {
            if (IsA(node, List) || IsA(node, CaseWhen) || IsA(node, CaseTestExpr)) {
                return;
            }
            const String part = pg::deparse({reinterpret_cast<Expr*>(node), {}}, before_);
            given = contains(wrapped(part, wrapping, *zone, before_), stored) ? part : given;
        });
        if (given.empty()) {
            return false;
        }
        const std::optional<String> inner = old_types_.empty() ? given : resolve_again(given, before_, after_, false);
        const Strings texts = inner ? wrapped(*inner, wrapping, *zone, after_) : Strings();
        stored = texts.empty() ? stored : texts.front();
        return !texts.empty();
    }

    std::optional<String> time_zone(const pg::Expression& whole) const {
        const Definition definition = Definition::of(model_);
        if (!definition.settings.time_zone.empty()) {
            return definition.settings.time_zone;
        }
        if (std::optional<String> zone = zone_in(whole); zone && model_.kind != dimension_kind.name) {
            return zone;
        }
        if (call_ && call_->arguments.contains("time_zone")) {
            return call_->arguments.find("time_zone")->second;
        }
        return zone_in(whole);
    }

    const catalog::Object& model_;
    const ColumnTypes& old_types_;
    std::optional<UserCall> call_; // that declared the input
    pg::Scope before_;
    pg::Scope after_;
};

} // namespace

// A constant that becomes an instant is read in the time zone that has converted the column. A model that has lost one
// of its tables is in error already, and doesn't stop the command.
bool retype_expressions(ObjectId id, const ColumnTypes& old_types) {
    catalog::Object model = catalog::get_object(id);
    Definition definition = Definition::of(model);
    const pg::Json earlier = definition.to_json();
    const String session_zone = GetConfigOption("TimeZone", false, false);
    const auto as_owner = [&](FunctionRef<void()> rewrite) {
        pg::attempt([&] {
            const pg::RunAs owner(catalog::owner_of(model));
            pg::pin_syntax(owner.settings());
            owner.settings().set("TimeZone", session_zone.c_str());
            rewrite();
        });
    };
    for (Input& input : definition.inputs) {
        if (old_types.empty() || std::any_of(input.tables.begin(), input.tables.end(),
                                             [&](const Reading& table) { return old_types.contains(table.source); })) {
            as_owner([&] { InputRewrite(model, old_types).run(definition, input); });
        }
    }
    if (!definition.settings.filter.empty() && !definition.references.empty()) {
        as_owner([&] { InputRewrite(model, old_types).run_on_filter(definition); });
    }
    model.definition = definition.to_json();
    if (model.definition == earlier) {
        return false;
    }
    catalog::update_object(model);
    return true;
}

// Where no type has changed, only what a declaration wraps around an expression is written anew.
bool renew_day_references(ObjectId id) {
    return retype_expressions(id, {});
}

} // namespace cdc::model
