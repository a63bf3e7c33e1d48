// The generated objects of a capture instance that the catalog no longer knows. A restore of the schema alone leaves
// them all, empty. cdc_drop and DROP EXTENSION leave the tables with their rows, and the views that read only those.
#pragma once

#include "catalog/object.hpp"

namespace cdc::store {

class Leftovers {
public:
    // The leftovers of an instance that would have this task, stem and name.
    Leftovers(catalog::Object task, String stem, const String& instance, Oid owner);

    // InvalidOid if the name is free, or is that of something else.
    Oid find(const QualifiedName& name) const;

    // If the tables have rows, gives them another stem, and a copy of the first of `views` that exists. A notice says
    // where they are.
    void set_rows_aside(const Vector<QualifiedName>& views, const String& subject) const;

    void drop_table(const QualifiedName& name) const;

private:
    bool is_unclaimed(Oid relation) const;
    bool were_restored(const String& instance) const;

    catalog::Object task_;
    String stem_;
    Oid owner_;
    bool were_restored_ = false;
    Oid dropped_table_ = InvalidOid; // the current table, if the instance was dropped
};

} // namespace cdc::store
