#include "cube/definition/calculated.hpp"

#include "catalog/access.hpp"
#include "pg/error.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace cdc::cube {
namespace {

bool names_measures(const String& written) {
    return find_name({measures_dimension}, written).has_value();
}

// The axis that a calculated member is declared for; nothing for the measures.
std::optional<Axis> formula_axis(const Cube& cube, const String& written) {
    if (names_measures(written) && !contains(cube.roles(), written)) {
        return std::nullopt;
    }
    Axis axis = resolve_axis(cube, written);
    if (axis.kind != Axis::Kind::column && !axis.is_whole) {
        pg::fail(ERRCODE_WRONG_OBJECT_TYPE, text("hierarchy \"{}\" cannot have calculated members", written),
                 {.hint = "Declare the member for the dimension, or for one of its levels."});
    }
    return axis;
}

} // namespace

Vector<CalculatedMember> read_calculated_members(ObjectId cube) {
    // A member that 0.1.0 stored is solved by its place.
    const Sql solve_order =
        catalog::has_column("formulas", "solve_order") ? Sql("coalesce(solve_order, ordinal)") : Sql("ordinal");
    Vector<CalculatedMember> members;
    for (const pg::Row& row :
         catalog::query(sql("SELECT dimension, member, formula, parent, {solve_order} FROM cdc.formulas "
                            "WHERE object_id = $1 ORDER BY ordinal",
                            {{"solve_order", solve_order}}),
                        {cube})) {
        members.push_back(
            {row.get<String>(0), row.get<String>(1), row.get<String>(2), row.optional<String>(3), row.get<int32>(4)});
    }
    return members;
}

void write_calculated_members(ObjectId cube, const Vector<CalculatedMember>& members) {
    const Vector<CalculatedMember> stored = read_calculated_members(cube);
    const auto kept = static_cast<int32>(
        std::mismatch(members.begin(), members.end(), stored.begin(), stored.end()).first - members.begin());
    catalog::execute("DELETE FROM cdc.formulas WHERE object_id = $1 AND ordinal > $2", {cube, kept});
    for (int32 i = kept; i < static_cast<int32>(members.size()); ++i) {
        const CalculatedMember& member = members[i];
        catalog::execute(
            "INSERT INTO cdc.formulas VALUES ($1, $2, $3, $4, $5, $6, $7)",
            {cube, i + 1, member.dimension, member.member, member.formula, member.parent, member.solve_order});
    }
}

void refuse_formula(const CalculatedMember& member, std::size_t offset, int sqlstate, const String& problem) {
    const int position = pg_mbstrlen_with_len(member.formula.c_str(), static_cast<int>(offset)) + 1;
    pg::fail(sqlstate, text("{} at position {} in the formula of {}", problem, position, member.display()));
}

String formula_dimension(const Cube& cube, const String& written) {
    const std::optional<Axis> axis = formula_axis(cube, written);
    if (!axis) {
        return measures_dimension;
    }
    const Dimension& dimension = cube.dimensions[axis->dimension];
    return axis->is_whole || dimension.is_attribute ? dimension.role : dimension.role + "." + axis->column;
}

Calculations::Calculations(const Cube& cube, Vector<CalculatedMember> members) : members_(std::move(members)) {
    if (size() > max_calculated_members) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a cube can have at most {} calculated members", max_calculated_members));
    }
    for (const CalculatedMember& member : members_) {
        CHECK_FOR_INTERRUPTS();
        uses_.push_back({add_dimension(cube, member.dimension), {}});
        ids_.emplace(std::pair(uses_.back().dimension, member.member), formulas_.size());
        formulas_.push_back(parse_formula(member.formula));
        if (const std::optional<FormulaError>& error = formulas_.back().error) {
            refuse_formula(member, error->offset,
                           error->is_limit ? ERRCODE_PROGRAM_LIMIT_EXCEEDED : ERRCODE_SYNTAX_ERROR, error->message);
        }
    }
    for (std::size_t id = 0; id < size(); ++id) {
        link(cube, id);
    }
    require_no_cycle();
}

int Calculations::add_dimension(const Cube& cube, const String& written) {
    const std::optional<Axis> axis = formula_axis(cube, written);
    if (!axis || axis->is_whole) {
        return axis ? static_cast<int>(axis->dimension) : measures;
    }
    const int number = find_level(*axis).value_or(static_cast<int>(cube.dimensions.size() + levels_.size()));
    levels_.emplace(number, *axis);
    return number;
}

// Gives the term a text by which it can be told from the dimension's members.
void Calculations::link_slice(const Cube& cube, std::size_t id, Term& term) {
    const Axis axis = resolve_axis(cube, term.dimension);
    if (const std::optional<int> number = find_level(axis); number && find(*number, term.text)) {
        refuse_formula(members_[id], term.offset, ERRCODE_INVALID_OBJECT_DEFINITION,
                       text("calculated member of another axis, \"{}\",", term.dimension));
    }
    const Slice slice{axis, {term.text}};
    term.text = text("[{}={}]", quote_identifier(term.dimension.c_str()), quote_identifier(term.text.c_str()));
    slices_.emplace(term.text, slice);
}

void Calculations::link(const Cube& cube, std::size_t id) {
    const Axis* own_level = level(dimension(id));
    const int own = own_level == nullptr ? dimension(id) : static_cast<int>(own_level->dimension);
    const Strings own_name{own == measures ? String(measures_dimension) : cube.dimensions[own].role};
    for (Term& term : formulas_[id].terms) {
        if (term.kind != Term::Kind::member) {
            continue;
        }
        const bool is_plain = find_name(own_name, term.dimension).has_value();
        const std::optional<Qualified> name = is_plain ? std::nullopt : cube.split(term.dimension);
        if (!is_plain && (!name || static_cast<int>(name->dimension) != own)) {
            const bool exists = name || names_measures(term.dimension) || find_name(cube.roles(), term.dimension);
            refuse_formula(
                members_[id], term.offset, exists ? ERRCODE_INVALID_OBJECT_DEFINITION : ERRCODE_UNDEFINED_OBJECT,
                text(exists ? "member of another dimension, \"{}\"," : "unknown dimension \"{}\"", term.dimension));
        }
        if (own_level != nullptr && !is_same_column(*own_level, resolve_axis(cube, term.dimension))) {
            refuse_formula(members_[id], term.offset, ERRCODE_INVALID_OBJECT_DEFINITION,
                           text("member of another axis, \"{}\",", term.dimension));
        }
        if (own_level == nullptr && !is_plain) {
            link_slice(cube, id, term);
            continue;
        }
        if (const std::optional<std::size_t> operand = find(dimension(id), term.text)) {
            uses_[id].operands.push_back(*operand);
        } else if (dimension(id) == measures && !cube.stores_measure(term.text)) {
            refuse_formula(members_[id], term.offset, ERRCODE_UNDEFINED_OBJECT,
                           text("unknown measure \"{}\"", term.text));
        }
    }
}

// The error gives a position in the formula of the cycle that is solved last.
void Calculations::require_no_cycle() const {
    FormulaIds cycle = find_cycle(uses_);
    if (cycle.empty()) {
        return;
    }
    std::rotate(cycle.begin(), std::max_element(cycle.begin(), cycle.end()), cycle.end());
    cycle.push_back(cycle.front());
    Strings names;
    for (const std::size_t id : cycle) {
        names.push_back(text("\"{}\"", members_[id].member));
    }
    const Vector<Term>& terms = formulas_[cycle.front()].terms;
    const auto use = std::find_if(terms.begin(), terms.end(), [&](const Term& term) {
        return term.kind == Term::Kind::member && term.text == members_[cycle[1]].member;
    });
    refuse_formula(members_[cycle.front()], use->offset, ERRCODE_INVALID_RECURSION,
                   text("cycle {}", join(names, " -> ")));
}

const Axis* Calculations::level(int dimension) const {
    const auto found = levels_.find(dimension);
    return found == levels_.end() ? nullptr : &found->second;
}

std::optional<int> Calculations::find_level(const Axis& axis) const {
    for (const auto& [number, other] : levels_) {
        if (is_same_column(axis, other)) {
            return number;
        }
    }
    return std::nullopt;
}

Set<int> Calculations::dimensions() const {
    Set<int> numbers;
    for (const FormulaUses& uses : uses_) {
        numbers.insert(uses.dimension);
    }
    return numbers;
}

const Slice* Calculations::slice_of(const String& operand) const {
    const auto found = slices_.find(operand);
    return found == slices_.end() ? nullptr : &found->second;
}

std::optional<std::size_t> Calculations::find(int dimension, const String& member) const {
    const auto found = ids_.find(std::pair(dimension, member));
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

FormulaIds Calculations::of_dimension(int dimension) const {
    FormulaIds ids;
    for (std::size_t id = 0; id < size(); ++id) {
        if (uses_[id].dimension == dimension) {
            ids.push_back(id);
        }
    }
    return ids;
}

FormulaIds Calculations::lineage(std::size_t id) const {
    FormulaIds ids;
    for (std::optional<std::size_t> next = id; next;) {
        if (ids.size() == size()) {
            pg::fail(ERRCODE_INVALID_RECURSION, text("the parents of {} form a cycle", members_[id].display()));
        }
        ids.push_back(*next);
        const std::optional<String>& parent = members_[*next].parent;
        next = parent ? find(dimension(id), *parent) : std::nullopt;
    }
    std::reverse(ids.begin(), ids.end());
    return ids;
}

Vector<FormulaIds> Calculations::steps(const FormulaIds& wanted) const {
    std::optional<Vector<FormulaIds>> solved = solve_steps(uses_, wanted);
    if (!solved) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("the cube's formulas are nested more than {} deep", max_solve_steps),
                 {.detail =
                      "A formula is one deeper than those that it uses, and than the earlier ones of other dimensions.",
                  .hint = "Give each dimension's formulas one solve_order."});
    }
    return std::move(*solved);
}

Strings Calculations::operands(const FormulaIds& ids) const {
    Strings names;
    for (const std::size_t id : ids) {
        for (const Term& term : formulas_[id].terms) {
            if (term.kind == Term::Kind::member) {
                names.push_back(term.text);
            }
        }
    }
    std::sort(names.begin(), names.end());
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
}

} // namespace cdc::cube
