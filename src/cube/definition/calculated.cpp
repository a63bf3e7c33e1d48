#include "cube/definition/calculated.hpp"

#include "pg/error.hpp"

extern "C" {
#include "mb/pg_wchar.h"
}

namespace cdc::cube {
namespace {

bool names_measures(const String& written) {
    return find_name({measures_dimension}, written).has_value();
}

} // namespace

Vector<CalculatedMember> read_calculated_members(ObjectId cube) {
    Vector<CalculatedMember> members;
    for (const pg::Row& row : catalog::query(
             "SELECT dimension, member, formula, parent FROM cdc.formulas WHERE object_id = $1 ORDER BY ordinal",
             {cube})) {
        members.push_back({row.get<String>(0), row.get<String>(1), row.get<String>(2), row.optional<String>(3)});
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
        catalog::execute("INSERT INTO cdc.formulas VALUES ($1, $2, $3, $4, $5, $6)",
                         {cube, i + 1, member.dimension, member.member, member.formula, member.parent});
    }
}

void refuse_formula(const CalculatedMember& member, std::size_t offset, int sqlstate, const String& problem) {
    const int position = pg_mbstrlen_with_len(member.formula.c_str(), static_cast<int>(offset)) + 1;
    pg::fail(sqlstate, text("{} at position {} in the formula of {}", problem, position, member.display()));
}

int formula_dimension(const Cube& cube, const String& written) {
    return names_measures(written) && !contains(cube.roles(), written)
               ? Calculations::measures
               : static_cast<int>(cube.dimension_called(written));
}

Calculations::Calculations(const Cube& cube, Vector<CalculatedMember> members) : members_(std::move(members)) {
    if (size() > max_calculated_members) {
        pg::fail(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                 text("a cube can have at most {} calculated members", max_calculated_members));
    }
    for (const CalculatedMember& member : members_) {
        CHECK_FOR_INTERRUPTS();
        uses_.push_back({formula_dimension(cube, member.dimension), {}});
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

void Calculations::link(const Cube& cube, std::size_t id) {
    const Strings own_dimension{members_[id].dimension};
    for (const Term& term : formulas_[id].terms) {
        if (term.kind != Term::Kind::member) {
            continue;
        }
        if (!find_name(own_dimension, term.dimension)) {
            const bool exists = names_measures(term.dimension) || find_name(cube.roles(), term.dimension);
            refuse_formula(
                members_[id], term.offset, exists ? ERRCODE_INVALID_OBJECT_DEFINITION : ERRCODE_UNDEFINED_OBJECT,
                text(exists ? "member of another dimension, \"{}\"," : "unknown dimension \"{}\"", term.dimension));
        }
        if (const std::optional<std::size_t> operand = find(dimension(id), term.text)) {
            uses_[id].operands.push_back(*operand);
        } else if (dimension(id) == measures && !cube.stores_measure(term.text)) {
            refuse_formula(members_[id], term.offset, ERRCODE_UNDEFINED_OBJECT,
                           text("unknown measure \"{}\"", term.text));
        }
    }
}

// The place is in the cycle's last declared formula, which is the one that closed it.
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
                  .hint = "Declare each dimension's formulas together."});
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
