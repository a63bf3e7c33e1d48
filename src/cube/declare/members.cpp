#include "cube/declare/members.hpp"

#include "catalog/cursor.hpp"
#include "core/names.hpp"
#include "cube/definition/versions.hpp"
#include "cube/query/conditions.hpp"
#include "pg/error.hpp"
#include "pg/role.hpp"

namespace cdc::cube {
namespace {

constexpr std::size_t max_member_bytes = 1000;

bool is_same_member(const CalculatedMember& a, const CalculatedMember& b) {
    return a.dimension == b.dimension && a.member == b.member;
}

void check_member(const Cube& cube, const CalculatedMember& member) {
    const bool is_measure = member.dimension == measures_dimension;
    if (const std::size_t limit = is_measure ? max_name_bytes : max_member_bytes;
        member.member.empty() || member.member.size() > limit) {
        pg::fail(ERRCODE_INVALID_NAME, text("the name of a calculated {} must have from 1 to {} bytes",
                                            is_measure ? "measure" : "member", limit));
    }
    if (is_measure && member.parent) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("measure \"{}\" cannot have a parent", member.member));
    }
    if (member.parent && resolve_axis(cube, member.dimension).kind == Axis::Kind::column) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("a member of level or attribute \"{}\" cannot have a parent", member.dimension));
    }
}

int32 next_solve_order(const Vector<CalculatedMember>& members) {
    int32 highest = 0;
    for (const CalculatedMember& member : members) {
        highest = std::max(highest, member.solve_order.value_or(0));
    }
    return highest == PG_INT32_MAX ? highest : highest + 1;
}

// Without a solve_order, a member keeps the one that it has, and a new one comes last. Ties between dimensions go by
// name, so that they don't depend on what was declared first.
Vector<CalculatedMember> merged(Vector<CalculatedMember> members, const Vector<CalculatedMember>& added) {
    for (CalculatedMember member : added) {
        const auto is_it = [&](const CalculatedMember& other) { return is_same_member(member, other); };
        if (std::count_if(added.begin(), added.end(), is_it) > 1) {
            pg::fail(ERRCODE_DUPLICATE_OBJECT, text("{} is given twice", member.display()));
        }
        const auto earlier = std::find_if(members.begin(), members.end(), is_it);
        if (!member.solve_order) {
            member.solve_order = earlier == members.end() ? next_solve_order(members) : earlier->solve_order;
        }
        if (earlier == members.end()) {
            members.push_back(member);
        } else {
            *earlier = member;
        }
    }
    Map<std::tuple<std::optional<int32>, String, std::size_t>, CalculatedMember> sorted;
    for (const CalculatedMember& member : members) {
        sorted.emplace(std::tuple(member.solve_order, member.dimension, sorted.size()), member);
    }
    std::transform(sorted.begin(), sorted.end(), members.begin(), [](const auto& entry) { return entry.second; });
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

// Whether a slice of one value names no member. An attribute of the fact may yet get any value of its type, so none of
// those values is absent.
bool is_absent(const Cube& cube, const Slice& slice) {
    const Dimension& dimension = cube.dimensions[slice.axis.dimension];
    if (slice.axis.kind == Axis::Kind::members) {
        return !absent_members(cube, dimension, slice.values).empty();
    }
    const pg::RunAs owner(catalog::owner_of(cube.object));
    owner.settings().pin_formats();
    if (dimension.is_attribute) {
        pg::from_text(coordinate_type(dimension, slice.axis.column), slice.values.front());
        return false;
    }
    return pg::execute(
               sql("SELECT FROM {table} d WHERE {match} LIMIT 1",
                   {{"table", pg::name_of(dimension.table)},
                    {"match", slice.axis.kind == Axis::Kind::column ? matches_column(dimension, slice)
                                                                    : matches_levels(dimension, slice, {})}})) == 0;
}

// A real member that a formula or a parent names, but that isn't there.
struct UnknownMember {
    std::size_t id;
    const Term* operand; // null for the parent
    bool is_filled;      // whether its dimension has been filled
};

void add_unknown_members(const Cube& cube, const Calculations& all, int index, const FormulaIds& ids,
                         Vector<UnknownMember>& found) {
    Strings keys = all.operands(ids);
    for (const std::size_t id : ids) {
        keys.push_back(all.member(id).parent.value_or(all.member(id).member));
    }
    const Axis* level = all.level(index);
    const Dimension& dimension = cube.dimensions[level == nullptr ? index : level->dimension];
    const Set<String> absent = level == nullptr ? absent_members(cube, dimension, keys) : Set<String>();
    const bool is_filled = dimension.is_date || catalog::read_cursor(dimension.id).has_value();
    const auto is_unknown = [&](const String& key) {
        if (const Slice* slice = all.slice_of(key)) {
            return is_absent(cube, *slice);
        }
        return !all.find(index, key) && (level == nullptr ? absent.contains(key) : is_absent(cube, {*level, {key}}));
    };
    for (const std::size_t id : ids) {
        for (const Term& term : all.formula(id).terms) {
            if (term.kind == Term::Kind::member && is_unknown(term.text)) {
                found.push_back({id, &term, is_filled});
            }
        }
        if (const std::optional<String>& parent = all.member(id).parent; parent && is_unknown(*parent)) {
            found.push_back({id, nullptr, is_filled});
        }
    }
}

Vector<UnknownMember> unknown_members(const Cube& cube, const Calculations& all,
                                      FunctionRef<bool(std::size_t id)> is_checked) {
    Vector<UnknownMember> found;
    for (const int index : all.dimensions()) {
        FormulaIds ids = all.of_dimension(index);
        ids.erase(std::remove_if(ids.begin(), ids.end(), [&](std::size_t id) { return !is_checked(id); }), ids.end());
        if (!ids.empty() && index != Calculations::measures) {
            add_unknown_members(cube, all, index, ids, found);
        }
    }
    return found;
}

void refuse_unknown_members(const Calculations& all, const Vector<UnknownMember>& found) {
    for (const UnknownMember& unknown : found) {
        const CalculatedMember& member = all.member(unknown.id);
        if (unknown.is_filled && unknown.operand != nullptr) {
            const Slice* slice = all.slice_of(unknown.operand->text);
            refuse_formula(
                member, unknown.operand->offset, ERRCODE_UNDEFINED_OBJECT,
                text("unknown member \"{}\"", slice == nullptr ? unknown.operand->text : slice->values.front()));
        }
        if (unknown.is_filled) {
            pg::fail(ERRCODE_UNDEFINED_OBJECT,
                     text("unknown member \"{}\" as the parent of {}", member.parent.value_or(""), member.display()));
        }
    }
}

// Refuses now the formulas that a query would refuse later: those nested too deep, and parents that form a cycle.
void require_solvable(const Calculations& all) {
    FormulaIds ids(all.size());
    std::iota(ids.begin(), ids.end(), 0);
    all.steps(ids);
    for (const std::size_t id : ids) {
        all.lineage(id);
    }
}

// Whether a real member would take a calculated member's place if that were dropped.
bool overrides(const Cube& cube, const CalculatedMember& member) {
    if (member.dimension == measures_dimension) {
        return cube.stores_measure(member.member);
    }
    bool is_real = false;
    // A name that is no value of a level's type is an error there.
    pg::attempt([&] { is_real = !is_absent(cube, {resolve_axis(cube, member.dimension), {member.member}}); });
    return is_real;
}

// A level is stored as 'role.column', and either part may be written as SQL would read it.
bool is_called(const CalculatedMember& stored, const String& dimension) {
    StringView rest = dimension;
    const String role = take_identifier(rest);
    if (rest.starts_with('.')) {
        rest.remove_prefix(1);
        if (stored.dimension == role + "." + take_identifier(rest) && rest.empty()) {
            return true;
        }
    }
    return find_name({stored.dimension}, dimension).has_value();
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
        member.dimension = formula_dimension(unlocked, member.dimension);
        check_member(unlocked, member);
    }
    const auto new_unknown_members = [&](const Cube& cube, const Calculations& all) {
        return unknown_members(cube, all, [&](std::size_t id) {
            return std::any_of(added.begin(), added.end(),
                               [&](const CalculatedMember& member) { return is_same_member(member, all.member(id)); });
        });
    };
    // Applying locks what the cube reads, so it comes before the cube's lock.
    const bool had_unknown_members =
        !new_unknown_members(unlocked, Calculations(unlocked, merged(read_calculated_members(object.id), added)))
             .empty();
    if (had_unknown_members) {
        catch_up();
    }
    const Cube cube = locked_cube(object);
    const Vector<CalculatedMember> members = merged(read_calculated_members(object.id), added);
    const Calculations all(cube, members);
    require_solvable(all);
    if (had_unknown_members) {
        refuse_unknown_members(all, new_unknown_members(cube, all));
    }
    if (members != read_calculated_members(object.id)) {
        write_calculated_members(object.id, members);
    }
}

Vector<CalculatedMember> members_in(Oid source) {
    const Vector<pg::Column> columns = pg::columns_of(source);
    for (const char* name : {"dimension", "member", "formula"}) {
        if (pg::find_column(columns, name) == nullptr) {
            pg::fail(ERRCODE_UNDEFINED_COLUMN, text("{} has no column \"{}\"", pg::display_name(source), name),
                     {.hint = "It needs dimension, member and formula, and may have parent and solve_order."});
        }
    }
    const auto if_present = [&](const char* name) {
        return pg::find_column(columns, name) == nullptr ? Sql("NULL") : Sql(Identifier{name});
    };
    const Sql statement = sql("SELECT dimension::text, member::text, formula::text, {parent}::text, {solve_order}::int "
                              "FROM {source} "
                              "WHERE formula::text <> '' LIMIT {limit}",
                              {{"parent", if_present("parent")},
                               {"solve_order", if_present("solve_order")},
                               {"source", pg::name_of(source)},
                               {"limit", max_calculated_members + 1}});
    Vector<CalculatedMember> members;
    for (const pg::Row& row : pg::query(statement)) {
        if (row.is_null(0) || row.is_null(1)) {
            pg::fail(ERRCODE_NULL_VALUE_NOT_ALLOWED,
                     text("{} has a formula without a dimension or a member", pg::display_name(source)));
        }
        members.push_back({row.get<String>(0), row.get<String>(1), row.get<String>(2), row.optional<String>(3),
                           row.optional<int32>(4)});
    }
    return members;
}

// Works on the stored members alone, so that a member which the star no longer supports can be dropped too.
void drop_member(const catalog::Object& object, const String& dimension, const String& member) {
    catalog::require_owner(object);
    catalog::lock_object(object.id);
    Vector<CalculatedMember> members = read_calculated_members(object.id);
    const auto found = std::find_if(members.begin(), members.end(), [&](const CalculatedMember& stored) {
        return stored.member == member && is_called(stored, dimension);
    });
    if (found == members.end()) {
        pg::fail(ERRCODE_UNDEFINED_OBJECT, text("{} has no calculated {}", object.display(),
                                                CalculatedMember{dimension, member, {}, {}}.display()));
    }
    const CalculatedMember dropped = *found;
    members.erase(found);
    for (const CalculatedMember& other : members) {
        const Formula formula = parse_formula(other.formula);
        const auto names_it = [&](const Term& term) {
            return term.kind == Term::Kind::member && term.text == member && is_called(dropped, term.dimension);
        };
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
