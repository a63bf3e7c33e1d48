// The calls for a cube and its calculated members.
#include "cube/definition/calculated.hpp"
#include "cube/definition/declaration.hpp"
#include "definitions/model_arguments.hpp"
#include "definitions/passages.hpp"

namespace cdc::definitions {
namespace {

bool uses(const cube::CalculatedMember& member, const cube::CalculatedMember& other) {
    const auto names_it = [&](const Term& term) {
        return term.kind == Term::Kind::member && term.text == other.member;
    };
    return &member != &other && member.dimension == other.dimension &&
           (member.parent == other.member || std::ranges::any_of(parse_formula(member.formula).terms, names_it));
}

// Each member comes after those that it names, since a call refuses a name that it doesn't know.
void add_in_order(const Vector<cube::CalculatedMember>& members, std::size_t next, Set<std::size_t>& seen,
                  Vector<std::size_t>& order) {
    check_stack_depth();
    if (!seen.insert(next).second) {
        return;
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
        if (!seen.contains(i) && uses(members[next], members[i])) {
            add_in_order(members, i, seen, order);
        }
    }
    order.push_back(next);
}

String member_calls(Script& script, const catalog::Object& object) {
    const Vector<cube::CalculatedMember> members = cube::read_calculated_members(object.id);
    Set<std::size_t> seen;
    Vector<std::size_t> order;
    for (std::size_t i = 0; i < members.size(); ++i) {
        add_in_order(members, i, seen, order);
    }
    Map<std::pair<String, String>, int32> solve_orders;
    for (const pg::Row& row : catalog::query(
             "SELECT dimension, member, solve_order FROM cdc.calculated_members WHERE cube = $1", {object.name})) {
        solve_orders[{row.get<String>(0), row.get<String>(1)}] = row.get<int32>(2);
    }
    String calls;
    for (const std::size_t i : order) {
        catalog::Options arguments = options_from({{"cube", object.name},
                                                   {"dimension", members[i].dimension},
                                                   {"member", members[i].member},
                                                   {"formula", members[i].formula}});
        arguments.set("parent", members[i].parent);
        arguments.set("solve_order", solve_orders[{members[i].dimension, members[i].member}]);
        calls += script.function("cdc_add_calculated_member").call(arguments);
    }
    return calls;
}

} // namespace

Passage cube_passage(Script& script, const catalog::Object& cube) {
    const cube::Declaration declaration = cube::Declaration::of(cube);
    catalog::Options arguments =
        declaration.call ? options_from(declaration.call->arguments) : script.creating(cube.kind).defaults();
    const catalog::Options present = declaration.to_arguments();
    for (const auto& [name, value] : present.all()) {
        arguments.set(name, value);
    }
    set_column_names(arguments, declaration.column_names);
    return {creation_of(script, cube, arguments) + member_calls(script, cube), catalog::owner_of(cube)};
}

} // namespace cdc::definitions
