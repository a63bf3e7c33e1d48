// What a restore of the schema alone leaves: generated objects that are empty and that the catalog doesn't know.
#pragma once

#include "pg/server.hpp"

namespace cdc::store {

class Leftovers {
public:
    // Those of one capture instance. Its pending table is the sign, since cdc_drop never leaves that.
    Leftovers(const QualifiedName& pending_table, const String& instance, Oid owner);

    // InvalidOid if the name is free, or is that of something else.
    Oid find(const QualifiedName& name) const;

    void drop_table(const QualifiedName& name) const;

private:
    bool is_leftover(Oid relation) const;

    Oid owner_;
    bool exist_ = false;
};

} // namespace cdc::store
