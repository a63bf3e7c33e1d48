// Makes a model's input, turning what a user wrote into deparsed text and noting the columns that it reads. It runs as
// that user.
#pragma once

#include "model/kind/request.hpp"

namespace cdc::model {

// An expression for the instant that a date or a timestamp stands for. Nothing for a value of another type.
std::optional<String> instant_of(const String& value, Oid type, const String& zone);

// Expressions for the day of a date, a timestamp or yyyymmdd; none for another type. The first is the one to use, and
// a second is how version 0.1.0 wrote it.
Strings days_of(const String& value, Oid type, const String& zone);

class Resolver {
public:
    // Takes the source, the lookups and the filter. Expressions may also read some `times`, as columns of the source.
    explicit Resolver(const Declaration& declaration, const Strings& times = {});

    const Origin& source() const { return *origins_.front(); }
    Input& input() { return input_; }

    pg::Expression expression(const String& written);
    String deparsed(const String& written);
    String column(const String& written); // one of the source's

    // Adds columns to the key, and returns the names that they have in the model.
    Strings add_key(const Strings& columns);
    Strings add_business_key();

    void add_filter(const String& written);
    void add_value(const String& name, const String& written);
    void add_condition(const String& name, const String& written);
    void add_time(const String& name, const String& written); // as a timestamptz
    void add_attribute(const String& written);

    // Leaves out those that the model's table has anyway: the key's columns, from `first_stored` on.
    void add_attributes(const Strings& written, std::size_t first_stored = 0);

    // The argument `attributes`, or else those of the source's columns that are `wanted` and not in the key.
    void add_attributes_or_default(Definition& definition, FunctionRef<bool(const String&)> wanted,
                                   std::size_t first_stored = 0);

private:
    void add_table(const catalog::Object& object, const String& alias, const Strings& times = {});
    void add_lookup(const String& written);
    pg::Expression note(pg::Expression expression);

    const Declaration& declaration_;
    Vector<const Origin*> origins_;
    pg::Scope scope_;
    Input input_;
    Strings key_names_;
};

} // namespace cdc::model
