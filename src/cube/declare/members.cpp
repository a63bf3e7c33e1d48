#include "cube/declare/members.hpp"

#include "catalog/cursor.hpp"
#include "core/names.hpp"
#include "cube/definition/versions.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"

namespace cdc::cube {
namespace {

constexpr std::size_t max_member_bytes = 1000;

String dimension_name(const Cube& cube, const String& written) {
    const int index = formula_dimension(cube, written);
    return index == Calculations::measures ? measures_dimension : cube.dimensions[index].role;
}

bool is_same_member(const CalculatedMember& a, const CalculatedMember& b) {
    return a.dimension == b.dimension && a.member == b.member;
}

void check_member(const CalculatedMember& member) {
    const bool is_measure = member.dimension == measures_dimension;
    if (const std::size_t limit = is_measure ? max_name_bytes : max_member_bytes;
        member.member.empty() || member.member.size() > limit) {
        pg::fail(ERRCODE_INVALID_NAME, text("the name of a calculated {} must have from 1 to {} bytes",
                                            is_measure ? "measure" : "member", limit));
    }
    if (is_measure && member.parent) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("measure \"{}\" cannot have a parent", member.member));
    }
}

// A member that is declared as it was keeps its place in the order.
Vector<CalculatedMember> merged(Vector<CalculatedMember> members, const Vector<CalculatedMember>& added) {
    for (const CalculatedMember& member : added) {
        const auto is_it = [&](const CalculatedMember& other) { return is_same_member(member, other); };
        if (std::count_if(added.begin(), added.end(), is_it) > 1) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT, text("{} is given twice", member.display()));
        }
        if (!contains(members, member)) {
            members.erase(std::remove_if(members.begin(), members.end(), is_it), members.end());
            members.push_back(member);
        }
    }
    return members;
}

// Which of the given keys are no member of a dimension, and never were.
Set<String> absent_members(const Cube& cube, const Dimension& dimension, const Strings& keys) {
    const pg::RunAs owner(catalog::owner_of(cube.object));
    owner.settings().pin_formats();
    Set<String> absent;
    for (const pg::Row& row :
         pg::query(sql("SELECT unnest($1) EXCEPT SELECT {member} FROM {table} d",
                       {{"member", member_text(dimension, "d")}, {"table", pg::name_of(dimension.table)}}),
                   {keys})) {
        absent.insert(row.get<String>(0));
    }
    return absent;
}

// A real member that a formula or a parent names, but that isn't there.
struct Stranger {
    std::size_t id;
    const Term* operand; // null for the parent
    bool is_filled;      // its dimension
};

void add_strangers(const Cube& cube, const Calculations& all, int index, const FormulaIds& ids,
                   Vector<Stranger>& found) {
    Strings keys = all.operands(ids);
    for (const std::size_t id : ids) {
        keys.push_back(all.member(id).parent.value_or(all.member(id).member));
    }
    const Set<String> absent = absent_members(cube, cube.dimensions[index], keys);
    const bool is_filled =
        catalog::read_cursor(cube.dimensions[index].id).has_value() || cube.dimensions[index].is_date;
    const auto is_stranger = [&](const String& key) { return absent.contains(key) && !all.find(index, key); };
    for (const std::size_t id : ids) {
        for (const Term& term : all.formula(id).terms) {
            if (term.kind == Term::Kind::member && is_stranger(term.text)) {
                found.push_back({id, &term, is_filled});
            }
        }
        if (const std::optional<String>& parent = all.member(id).parent; parent && is_stranger(*parent)) {
            found.push_back({id, nullptr, is_filled});
        }
    }
}

Vector<Stranger> strangers(const Cube& cube, const Calculations& all, FunctionRef<bool(std::size_t id)> is_checked) {
    Vector<Stranger> found;
    for (int index = 0; index < static_cast<int>(cube.dimensions.size()); ++index) {
        FormulaIds ids = all.of_dimension(index);
        ids.erase(std::remove_if(ids.begin(), ids.end(), [&](std::size_t id) { return !is_checked(id); }), ids.end());
        if (!ids.empty()) {
            add_strangers(cube, all, index, ids, found);
        }
    }
    return found;
}

void refuse_strangers(const Calculations& all, const Vector<Stranger>& found) {
    for (const Stranger& stranger : found) {
        const CalculatedMember& member = all.member(stranger.id);
        if (stranger.is_filled && stranger.operand != nullptr) {
            refuse_formula(member, stranger.operand->offset, ERRCODE_UNDEFINED_OBJECT,
                           text("unknown member \"{}\"", stranger.operand->text));
        }
        if (stranger.is_filled) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT,
                     text("unknown member \"{}\" as the parent of {}", member.parent.value_or(""), member.display()));
        }
    }
}

// Whatever a query could refuse later.
void require_solvable(const Calculations& all) {
    FormulaIds ids(all.size());
    std::iota(ids.begin(), ids.end(), 0);
    all.steps(ids);
    for (const std::size_t id : ids) {
        all.lineage(id);
    }
}

// Whether a real member would take its place.
bool overrides(const Cube& cube, const CalculatedMember& member) {
    const std::optional<std::size_t> index = find_name(cube.roles(), member.dimension);
    return index ? absent_members(cube, cube.dimensions[*index], {member.member}).empty()
                 : cube.stores_measure(member.member);
}

Cube locked_cube(const catalog::Object& object) {
    catalog::lock_object(object.id);
    return Cube(catalog::get_object(object.id));
}

} // namespace

void add_members(const catalog::Object& object, Vector<CalculatedMember> added, FunctionRef<void()> catch_up) {
    catalog::require_owner(object);
    const Cube unlocked(object);
    for (CalculatedMember& member : added) {
        member.dimension = dimension_name(unlocked, member.dimension);
        check_member(member);
    }
    const auto new_strangers = [&](const Cube& cube, const Calculations& all) {
        return strangers(cube, all, [&](std::size_t id) { return contains(added, all.member(id)); });
    };
    // Applying locks what the cube reads, so it comes before the cube's lock.
    const bool had_strangers =
        !new_strangers(unlocked, Calculations(unlocked, merged(read_calculated_members(object.id), added))).empty();
    if (had_strangers) {
        catch_up();
    }
    const Cube cube = locked_cube(object);
    const Vector<CalculatedMember> members = merged(read_calculated_members(object.id), added);
    const Calculations all(cube, members);
    require_solvable(all);
    if (had_strangers) {
        refuse_strangers(all, new_strangers(cube, all));
    }
    write_calculated_members(object.id, members);
}

Vector<CalculatedMember> members_in(Oid source) {
    const Vector<pg::Column> columns = pg::columns_of(source);
    for (const char* name : {"dimension", "member", "formula"}) {
        if (pg::find_column(columns, name) == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no column \"{}\"", pg::display_name(source), name),
                     {.hint = "It needs dimension, member and formula, and may have parent."});
        }
    }
    const Sql statement = sql("SELECT dimension::text, member::text, formula::text, {parent}::text FROM {source} "
                              "WHERE formula::text <> '' LIMIT {limit}",
                              {{"parent", pg::find_column(columns, "parent") == nullptr ? Sql("NULL") : Sql("parent")},
                               {"source", pg::name_of(source)},
                               {"limit", max_calculated_members + 1}});
    Vector<CalculatedMember> members;
    for (const pg::Row& row : pg::query(statement)) {
        if (row.is_null(0) || row.is_null(1)) {
            pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     text("{} has a formula without a dimension or a member", pg::display_name(source)));
        }
        members.push_back({row.get<String>(0), row.get<String>(1), row.get<String>(2), row.optional<String>(3)});
    }
    return members;
}

// Works on the stored members alone, so that a member which the star no longer supports can be dropped too.
void drop_member(const catalog::Object& object, const String& dimension, const String& member) {
    catalog::require_owner(object);
    catalog::lock_object(object.id);
    Vector<CalculatedMember> members = read_calculated_members(object.id);
    const auto found = std::find_if(members.begin(), members.end(), [&](const CalculatedMember& stored) {
        return stored.member == member && find_name({stored.dimension}, dimension);
    });
    if (found == members.end()) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} has no calculated {}", object.display(),
                                                CalculatedMember{dimension, member, {}, {}}.display()));
    }
    const CalculatedMember dropped = *found;
    members.erase(found);
    for (const CalculatedMember& other : members) {
        const Formula formula = parse_formula(other.formula);
        const auto names_it = [&](const Term& term) { return term.kind == Term::Kind::member && term.text == member; };
        if (other.dimension == dropped.dimension &&
            (other.parent == member || std::any_of(formula.terms.begin(), formula.terms.end(), names_it)) &&
            !overrides(Cube(catalog::get_object(object.id)), dropped)) {
            pg::fail(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
                     text("cannot drop {} because member \"{}\" uses it", dropped.display(), other.member));
        }
    }
    write_calculated_members(object.id, members);
}

} // namespace cdc::cube
