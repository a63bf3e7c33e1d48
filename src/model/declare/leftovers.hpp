// The tables and views that are left of a model, transform or cube, for a new declaration of its name to take over.
//
// cdc_drop lists them in cdc.leftovers. After a restore of the schema alone they are known by pg_cdc's trigger, and
// after DROP EXTENSION by their comments. A table without any of these signs is the user's.
#pragma once

#include "catalog/object.hpp"
#include "catalog/relations.hpp"

namespace cdc::model {

class Leftovers {
public:
    // Locks the table. Nothing if the name is free, or is that of anything but a leftover that the user owns.
    static std::optional<Leftovers> at(const QualifiedName& table, const String& kind);

    Oid table() const { return relations_.front().relation; }
    bool has_rows() const { return has_rows_; }

    // Whether its comment says that pg_cdc made the table, which an adopted one's doesn't.
    bool is_generated() const { return is_generated_; }

    // The dropped model's, if the captured tables that its rows came from still have their history.
    const std::optional<pg::Json>& definition() const { return definition_; }

    // An error if recomputing the tables could lose rows for good.
    void require_computable() const;

    // An error if the table has a column that needs a value and is not among these.
    void require_fit(Oid table, const Strings& columns) const;

    // The error says how to remove them.
    [[noreturn]] void refuse(const String& reason) const;

    // Makes them a new object's.
    void give_to(ObjectId model) const;

    // Likewise for a view that has this name, if it is the one that pg_cdc made with this comment.
    void give_view(ObjectId model, StringView role, const QualifiedName& name, const String& comment) const;

private:
    bool read_record(const String& name, const String& kind);
    void find_tables_beside(const String& name);

    Vector<catalog::RelationUse> relations_; // the own table first
    Vector<catalog::RelationUse> internal_tables_;
    std::optional<pg::Json> definition_;
    bool has_rows_ = false;
    bool is_generated_ = false;
    bool is_restored_ = false;
};

// For a model that is about to be dropped without its data.
void note_leftovers(const catalog::Object& model);

// In an event trigger on sql_drop. The internal tables that are left of a model go with its own.
void forget_dropped_leftovers();

} // namespace cdc::model
