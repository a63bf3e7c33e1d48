// A call of one of the extension's functions, as a statement that a person would write.
#pragma once

#include "catalog/options.hpp"

namespace cdc::definitions {

// What the system catalog says of a function's arguments. Nothing here lists them, so a new argument prints by itself.
class Function {
public:
    explicit Function(const String& name);

    const String& schema() const { return schema_; } // quoted

    // The constant defaults that aren't NULL.
    catalog::Options defaults() const;

    // The statement, without the arguments that have their defaults. An absent argument is NULL, unless its default is
    // computed, as now() is. The statement passes `replace => true` if the function takes that.
    String call(catalog::Options arguments) const;

private:
    struct Parameter {
        String name;
        Oid type;
        bool is_required;
        std::optional<String> default_value;
    };

    String schema_;
    String name_; // with its schema
    Vector<Parameter> parameters_;
};

// Text as a constant that reads the same under any settings. Text with quotes or several lines is put between dollars.
String constant(const String& value);

// Names as a list of SQL identifiers.
Strings identifiers(Strings names);

catalog::Options options_from(const Map<String, String>& arguments);

// Sets a text or a list, or removes the argument if that is empty.
template <class T>
void set_or_remove(catalog::Options& arguments, StringView name, const T& value) {
    arguments.set(name, value.empty() ? std::nullopt : std::optional(value));
}

} // namespace cdc::definitions
