#include "control/models/comments.hpp"

#include "catalog/instance.hpp"
#include "catalog/relations.hpp"
#include "generated/comments.hpp"
#include "model/base/definition.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"
#include "pg/tokens.hpp"
#include "transform/query/lineage.hpp"

extern "C" {
#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "storage/bufmgr.h"
}

namespace cdc::control {
namespace {

struct Place {
    Oid relation;
    String column;

    String comment() const { return generated::column_comment(relation, column); }
    bool operator==(const Place&) const = default;
};

struct Copy {
    Place from;
    Place to;
};

// The relation that users know an object by.
Oid shown_relation(const std::optional<catalog::Object>& object) {
    return !object
               ? InvalidOid
               : catalog::find_relation(object->id, object->is_model() ? catalog::role::table : catalog::role::source);
}

// Nothing unless the expression is a bare column.
std::optional<Place> column_read_by(const String& expression, const model::Input& input) {
    const Vector<StringView> tokens = pg::scan_tokens(expression);
    const auto is_name = [](StringView token) {
        return token.front() == '"' || token.front() == '_' || (token.front() >= 'a' && token.front() <= 'z');
    };
    const bool is_qualified = tokens.size() == 3 && tokens[1] == ".";
    if ((tokens.size() != 1 && !is_qualified) || !is_name(tokens.front()) || !is_name(tokens.back())) {
        return std::nullopt;
    }
    const String alias = is_qualified ? pg::parse_identifier(tokens.front()) : String();
    const auto table = std::ranges::find(input.tables, alias, &model::Reading::alias);
    return table == input.tables.end() ? std::nullopt
                                       : std::optional(Place{shown_relation(catalog::find_object(table->source)),
                                                             pg::parse_identifier(tokens.back())});
}

Vector<Copy> copies_in_model(const catalog::Object& model) {
    const model::Definition definition = model::Definition::of(model);
    const model::Input& input = definition.inputs.front();
    const Oid table = shown_relation(model);
    const Oid source = shown_relation(catalog::find_object(input.source()));
    Vector<Copy> copies;
    for (std::size_t i = 0; i < std::min(input.key.size(), definition.key_names.size()); ++i) {
        copies.push_back({{source, input.key[i]}, {table, definition.key_names[i]}});
    }
    for (const model::Mapping& value : input.values) {
        if (const std::optional<Place> from =
                value.is_attribute() ? column_read_by(value.expression, input) : std::nullopt) {
            copies.push_back({*from, {table, value.name}});
        }
    }
    return copies;
}

Vector<Copy> copies_in_transform(const catalog::Object& model) {
    const transform::Definition definition = transform::Definition::of(model);
    const pg::RunAs owner(catalog::owner_of(model));
    Vector<Copy> copies;
    for (const transform::ColumnLineage& column : transform::lineage_of(definition).columns) {
        if (column.copy_of.empty()) {
            continue;
        }
        const transform::InputReading& input = definition.inputs[column.copy_of.begin()->first];
        const transform::ColumnReading& read = input.columns[column.copy_of.begin()->second];
        const catalog::Object source = input.object();
        const String name =
            read.ordinal == 0 ? read.name : catalog::get_instance(source.id).columns.at(read.ordinal - 1).name;
        copies.push_back({{shown_relation(source), name}, {shown_relation(model), column.name}});
    }
    return copies;
}

// The columns of a model's table that copy one of a source's.
Vector<Copy> copies_in(const catalog::Object& object) {
    if (object.is_transform()) {
        return copies_in_transform(object);
    }
    return model::has_inputs(object) ? copies_in_model(object) : Vector<Copy>();
}

// Whether the work succeeded. A failure must not fail the command or the apply that passes a comment on.
bool without_waiting(FunctionRef<void()> work) {
    return pg::attempt([&] {
               const pg::LocalSettings settings;
               settings.set("lock_timeout", "1ms");
               work();
           }) == nullptr;
}

void note(const Place& place, const String& former) {
    catalog::execute("INSERT INTO cdc.comment_changes VALUES ($1, $2, $3)",
                     {pg::Reference{place.relation}, place.column, former});
}

class Spreader {
public:
    // Returns whether all the copies of a column have followed its comment.
    bool spread(const Place& from, const String& former) {
        check_stack_depth();
        bool is_complete = true;
        for (const catalog::RelationUse& use : catalog::uses_of(from.relation)) {
            if (shown_relation(catalog::find_object(use.object)) != from.relation) {
                continue;
            }
            for (const catalog::RelationUse& view : catalog::relations_of(use.object)) {
                if (view.is_generated() && get_rel_relkind(view.relation) == RELKIND_VIEW) {
                    is_complete &= follow({view.relation, from.column}, from.comment(), former);
                }
            }
            for (const ObjectId reader : catalog::dependents_of(use.object)) {
                is_complete &= spread_to(reader, from, former);
            }
        }
        return is_complete;
    }

    // False if the copy's relation is locked. If copies of this copy are locked, a note is left for a later try.
    bool follow(const Place& copy, const String& comment, const String& former) {
        const auto needs_it = [&] {
            const String present = copy.comment();
            return get_attnum(copy.relation, copy.column.c_str()) != InvalidAttrNumber && present != comment &&
                   (present.empty() || present == former);
        };
        if (!needs_it()) {
            return true;
        }
        if (!ConditionalLockRelationOid(copy.relation, ShareUpdateExclusiveLock)) {
            return false;
        }
        if (needs_it()) {
            const String replaced = copy.comment();
            generated::set_column_comment(copy.relation, copy.column, comment);
            if (!spread(copy, replaced)) {
                note(copy, replaced);
            }
        }
        return true;
    }

private:
    bool spread_to(ObjectId id, const Place& from, const String& former) {
        const std::optional<catalog::Object> reader = catalog::find_object(id);
        if (reader && !copies_.contains(id) && !without_waiting([&] {
                const Vector<Copy> copies = copies_in(*reader);
                copies_[id] = copies;
            })) {
            return false;
        }
        bool is_complete = true;
        for (const Copy& copy : Vector<Copy>(copies_[id])) {
            is_complete &= copy.from != from || follow(copy.to, from.comment(), former);
        }
        return is_complete;
    }

    Map<ObjectId, Vector<Copy>> copies_;
};

Vector<Copy> known_copies_in(const catalog::Object& model) {
    Vector<Copy> copies;
    pg::attempt([&] { copies = copies_in(model); });
    return copies;
}

// Locked and checked as the command does it. Nothing for any other command, or a relation that pg_cdc doesn't use.
std::optional<Place> commented_column(Node* statement) {
    const auto* comment = reinterpret_cast<CommentStmt*>(statement);
    if (!IsA(statement, CommentStmt) || comment->objtype != OBJECT_COLUMN) {
        return std::nullopt;
    }
    Relation relation = nullptr;
    const ObjectAddress column =
        get_object_address(OBJECT_COLUMN, comment->object, &relation, ShareUpdateExclusiveLock, false);
    check_object_ownership(GetUserId(), OBJECT_COLUMN, column, comment->object, relation);
    relation_close(relation, NoLock);
    if (catalog::uses_of(column.objectId).empty()) {
        return std::nullopt;
    }
    return Place{column.objectId, get_attname(column.objectId, static_cast<AttrNumber>(column.objectSubId), false)};
}

} // namespace

Vector<CopiedComment> copied_comments(const catalog::Object& model) {
    Vector<CopiedComment> comments;
    for (const Copy& copy : known_copies_in(model)) {
        if (const String comment = copy.to.comment(); !comment.empty() && comment == copy.from.comment()) {
            comments.push_back({copy.to.relation, copy.to.column, comment});
        }
    }
    return comments;
}

void copy_comments(const catalog::Object& model, const Vector<CopiedComment>& earlier) {
    const Vector<Copy> copies = known_copies_in(model);
    Spreader spreader;
    Map<String, String> formers;
    for (const auto& [relation, column, comment] : earlier) {
        formers[column] = comment;
        if (const Place place{relation, column}; std::ranges::find(copies, place, &Copy::to) == copies.end()) {
            spreader.follow(place, {}, comment);
        }
    }
    for (const Copy& copy : copies) {
        // The second step is for the views that have been made since the table got the comment.
        if (!spreader.follow(copy.to, copy.from.comment(), formers[copy.to.column])) {
            note(copy.from, formers[copy.to.column]);
        } else if (!copy.to.comment().empty() && !spreader.spread(copy.to, {})) {
            note(copy.to, {});
        }
    }
}

Oid commented_relation(Node* statement) {
    const std::optional<Place> place = commented_column(statement);
    return place ? place->relation : InvalidOid;
}

void note_comment(Node* statement) {
    if (const std::optional<Place> place = commented_column(statement)) {
        note(*place, place->comment());
    }
}

// The table of notes is usually empty, and its size says so without a query.
void spread_noted_comments(Oid relation) {
    if (const pg::OpenRelation notes(catalog::relation("comment_changes"), AccessShareLock);
        RelationGetNumberOfBlocks(notes) == 0) {
        return;
    }
    Spreader spreader;
    for (const pg::Row& row : catalog::query(R"(
            SELECT relation::oid, column_name, former, ctid::text FROM cdc.comment_changes
            WHERE coalesce($1::oid, 0) IN (0, relation) FOR UPDATE SKIP LOCKED)",
                                             {pg::Reference{relation}})) {
        if (spreader.spread({row.get<Oid>(0), row.get<String>(1)}, row.get<String>(2))) {
            catalog::execute("DELETE FROM cdc.comment_changes WHERE ctid = $1::tid", {row.get<String>(3)});
        }
    }
}

} // namespace cdc::control
