// A call that declares a model, and the checks of its arguments. They run as the caller.
#pragma once

#include "pg/clauses.hpp"
#include "model/base/definition.hpp"
#include "model/input/origin.hpp"
#include "pg/expression.hpp"

namespace cdc::model {

struct Request {
    String kind;
    String name;
    Oid source = InvalidOid;
    catalog::Options arguments = {}; // the others that aren't NULL

    // The names in a list, folded as SQL folds them.
    Strings identifiers(StringView argument) const;

    // An error unless the argument is one of these.
    String choice(StringView argument, const Strings& choices) const;

    // An error if the argument is NULL.
    void require_argument(StringView argument) const;
    String required(StringView argument) const;
    bool required_flag(StringView argument) const;

    // An error unless the argument `time_zone` names one.
    void require_time_zone() const;
    String time_zone() const;

    // The argument `column_names`, with its names folded. The caller checks which columns may be renamed, and to what.
    ColumnNames column_names() const;

    // Before the tables of a new model are made: see generated/publications.hpp.
    void check_publications() const;

    // The call, to be kept with the definition.
    UserCall as_called() const;

    // For a model without inputs: notes its filter, which is on a table with these columns.
    void define_filter(Definition& definition, const QualifiedName& table, const Vector<pg::Column>& columns) const;
};

// A request, with what is known of the model so far.
struct Declaration {
    const Request& request;
    QualifiedName table;
    Oid owner;
    const Definition* earlier; // null for a new model
    Oid adopted;               // the table, if it was there before the model

    // The earlier definition, if the call claims to be the same again. Defaults that depend on the source stay then.
    const Definition* repeated() const { return request.arguments.flag("replace") ? nullptr : earlier; }
};

// A condition on one table's columns, as text that means the same to everybody.
String checked_filter(const String& written, const QualifiedName& table, const Vector<pg::Column>& columns);

// A model's readers add members and sources to it and empty its journal, so their owners need its owner's rights.
void require_right_to_build_on(const catalog::Object& model, Oid owner);

// The model that a name stands for; an error unless it is of one of these kinds.
catalog::Object model_of_kind(const String& name, const Strings& kinds);

// Like model_of_kind(), for a model that a definition names; also an error unless `owner` may build on that model.
catalog::Object named_model(const String& name, const Strings& kinds, Oid owner);

ReferenceClause read_reference(const String& written);
String role_of(const ReferenceClause& clause, const Definition& referenced);

// An error unless a reference gives a column for each of a model's key.
void require_columns(const ReferenceClause& clause, const catalog::Object& model, const Strings& key);

// An error if the role is taken.
void add_reference(Definition& definition, const catalog::Object& model, const String& role);

} // namespace cdc::model
