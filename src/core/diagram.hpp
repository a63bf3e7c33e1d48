// A flowchart in Mermaid's syntax. Whatever a name holds, it shows as text.
#pragma once

#include "core/memory.hpp"

namespace cdc {

class Diagram {
public:
    enum class Shape { box, cylinder, hexagon, rounded, slanted, subroutine };

    struct Node {
        String id; // letters, digits and underscores, like that of a group
        Shape shape;
        String name;
        String kind;
        String state = {}; // decides the node's colour
        String group = {};
    };

    // Adding an id again does nothing.
    void add_group(const String& id, const String& title);
    void add_node(const Node& node);

    // Rows go along a solid edge; a dotted one shows what runs or steers what. An edge that lacks an end is left out.
    enum class Line { solid, dotted };
    void add_edge(const String& from, const String& to, Line line = Line::solid);

    String to_mermaid() const;

private:
    struct Edge {
        String from;
        String to;
        Line line;
    };

    String nodes_in(const String& group) const;

    Set<String> ids_;
    Vector<std::pair<String, String>> groups_;
    Vector<Node> nodes_;
    Vector<Edge> edges_;
};

} // namespace cdc
