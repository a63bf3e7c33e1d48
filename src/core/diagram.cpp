#include "core/diagram.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "core/ascii.hpp"

namespace cdc {
namespace {

struct StateColours {
    const char* state;
    const char* fill;
    const char* stroke;
};

constexpr std::array<StateColours, 9> state_colours{{
    {"streaming", "#dcf2dc", "#2e7d32"},
    {"scheduled", "#dcf2dc", "#2e7d32"},
    {"loading", "#d9eafc", "#1565c0"},
    {"running", "#d9eafc", "#1565c0"},
    {"stale", "#fff1c2", "#a87900"},
    {"error", "#fcdada", "#c62828"},
    {"paused", "#e6e6e6", "#757575"},
    {"disabled", "#e6e6e6", "#757575"},
    {"idle", "#ffffff", "#757575"},
}};

// In the order of Diagram::Shape.
constexpr std::array<std::pair<const char*, const char*>, 6> shape_brackets{
    {{"[", "]"}, {"[(", ")]"}, {"{{", "}}"}, {"([", "])"}, {"[/", "/]"}, {"[[", "]]"}}};

bool is_letter_or_digit(char character) {
    return is_name_character(character) && character != '_';
}

// Even within quotes, Mermaid reads HTML, Markdown, formulas, icons and directives such as "direction TB". So all but
// letters, digits and the separators within a name become character references.
String as_label(StringView name) {
    String label;
    for (std::size_t i = 0; i < name.size(); ++i) {
        const char c = name[i];
        const bool is_inner =
            i > 0 && i + 1 < name.size() && is_letter_or_digit(name[i - 1]) && is_letter_or_digit(name[i + 1]);
        const bool is_joint = c == '_' || (c == '.' && !name.substr(0, i).ends_with("www"));
        if (is_letter_or_digit(c) || (is_inner && is_joint)) {
            label += name[i];
        } else {
            label += text("#{};", static_cast<int>(c));
        }
    }
    return label;
}

} // namespace

void Diagram::add_group(const String& id, const String& title) {
    if (ids_.insert(id).second) {
        groups_.emplace_back(id, title);
    }
}

void Diagram::add_node(const Node& node) {
    if (ids_.insert(node.id).second) {
        nodes_.push_back(node);
    }
}

void Diagram::add_edge(const String& from, const String& to, Line line) {
    edges_.push_back({from, to, line});
}

String Diagram::nodes_in(const String& group) const {
    String lines;
    for (const Node& node : nodes_) {
        if (node.group == group) {
            const auto [open, close] = shape_brackets[static_cast<std::size_t>(node.shape)];
            lines += text("{}{}{}\"{}<br/>{}{}{}\"{}\n", group.empty() ? "  " : "    ", node.id, open,
                          as_label(node.name), node.kind, node.state.empty() ? "" : ", ", node.state, close);
        }
    }
    return lines;
}

String Diagram::to_mermaid() const {
    String lines = text("flowchart LR\n{}", nodes_in(""));
    for (const auto& [id, title] : groups_) {
        lines += text("  subgraph {}[\"{}\"]\n{}  end\n", id, as_label(title), nodes_in(id));
    }
    for (const Edge& edge : edges_) {
        if (ids_.contains(edge.from) && ids_.contains(edge.to)) {
            lines += text("  {} {} {}\n", edge.from, edge.line == Line::solid ? "-->" : "-.->", edge.to);
        }
    }
    for (const auto& [state, fill, stroke] : state_colours) {
        Strings members;
        for (const Node& node : nodes_) {
            if (node.state == state) {
                members.push_back(node.id);
            }
        }
        // Mermaid has a class "error" of its own.
        if (!members.empty()) {
            lines += text("  classDef is_{0} fill:{1},stroke:{2},color:#000\n  class {3} is_{0}\n", state, fill, stroke,
                          join(members, ","));
        }
    }
    return lines;
}

} // namespace cdc
