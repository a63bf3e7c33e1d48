// The names that an exported schema gives to a cube's parts, and its calculated members in MDX.
#pragma once

#include "cube/definition/calculated.hpp"
#include "cube/mondrian/xml.hpp"

namespace cdc::cube {

inline constexpr const char* mdx_measures = "Measures";

String bracketed(StringView name);
String measure_reference(StringView name);

// A dimension's default hierarchy is that of its members, in its main tree if it has one.
String hierarchy_reference(const Dimension& dimension, const String& hierarchy = {});

// SQL for a real member's name, from its key as text. One that a formula overrides gives up its name.
Sql exported_name(const Calculations& calculations, int dimension, const Sql& member);

struct MdxMember {
    String name;
    String formula;
    String dimension = mdx_measures;
    String caption = {};
    std::size_t solve_order = 0;
    bool is_visible = false;
};

void write_member(Xml& xml, const MdxMember& member);

// `dividend / divisor`, but empty where Mondrian would give an infinity.
String mdx_quotient(const String& dividend, const String& divisor);

void write_formulas(Xml& xml, const Cube& cube, const Calculations& calculations);

} // namespace cdc::cube
