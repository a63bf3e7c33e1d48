// The arguments that an object was declared with, each as canonical text, so that a repeated call can be compared.
#pragma once

#include "pg/value.hpp"

namespace cdc::catalog {

// A value that isn't NULL, as text that doesn't depend on the session's settings.
String canonical_text(const pg::Value& value);

class Options {
public:
    static Options from_jsonb(Datum object);
    pg::Value to_jsonb() const;

    // NULL removes the option.
    void set(StringView name, const pg::Value& value);
    bool has(StringView name) const { return values_.contains(name); }

    // An absent option reads as empty, false or nothing.
    String text(StringView name) const;
    bool flag(StringView name) const { return text(name) == "t"; }
    Strings list(StringView name) const;
    std::optional<Interval> interval(StringView name) const;

    const Map<String, String>& all() const { return values_; }

    // Refuses a repeated declaration of `object` that differs from this one, naming the difference.
    void require_same(const Options& repeated, const String& object, const String& hint) const;

private:
    Map<String, String> values_;
};

} // namespace cdc::catalog
