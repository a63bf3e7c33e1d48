#include "cube/mondrian/dimensions.hpp"

#include "cube/definition/versions.hpp"

namespace cdc::cube {
namespace {

const char* level_type(const pg::ColumnType& type) {
    switch (type.type) {
    case INT2OID:
    case INT4OID:
        return "Integer";
    case DATEOID:
        return "Date";
    default:
        return "String";
    }
}

class DimensionWriter {
public:
    DimensionWriter(Xml& xml, const Cube& cube, const Calculations& calculations, int index)
        : xml_(xml), calculations_(calculations), index_(index), dimension_(cube.dimensions[index]) {}

    void write() {
        if (dimension_.is_attribute) {
            return xml_.element("Dimension", {{"name", dimension_.role}}, [&] {
                write_hierarchy({}, {}, [&] { write_level(dimension_.business_key.front(), true); });
            });
        }
        xml_.element("Dimension", {{"name", dimension_.role}, {"foreignKey", dimension_.fact_column}}, [&] {
            dimension_.main_tree() == nullptr ? write_flat_members() : write_tree(*dimension_.main_tree());
            for (const Hierarchy& hierarchy : dimension_.hierarchies) {
                if (&hierarchy != dimension_.main_tree()) {
                    hierarchy.tree ? write_tree(hierarchy) : write_levels(hierarchy.name, hierarchy.levels);
                }
            }
            for (const String& attribute : exported_attributes(dimension_)) {
                write_levels(attribute, {attribute});
            }
        });
        for (const Hierarchy& hierarchy : dimension_.hierarchies) {
            if (hierarchy.tree && !hierarchy.tree->signs.empty()) {
                write_signs(sign_dimension(dimension_, hierarchy), hierarchy, "sign");
            }
        }
        if (dimension_.is_signed()) {
            write_signs(total_dimension(dimension_), *dimension_.main_tree(), "total_sign");
        }
    }

private:
    void write_hierarchy(const String& name, const String& key, FunctionRef<void()> content) {
        xml_.element("Hierarchy",
                     {{"name", name},
                      {"hasAll", "true"},
                      {"allMemberName", all_member},
                      {"allMemberCaption", "All"},
                      {"primaryKey", key}},
                     content);
    }

    void write_table(const String& alias) {
        const QualifiedName table = pg::name_of(dimension_.table);
        xml_.element("Table", {{"schema", table.schema}, {"name", table.name}, {"alias", alias}});
    }

    void on_table(const String& name, FunctionRef<void()> levels) {
        write_hierarchy(name, dimension_.key, [&] {
            write_table(dimension_.fact_column);
            levels();
        });
    }

    void write_flat_members() {
        const bool is_compound = dimension_.business_key.size() > 1;
        const String& key = dimension_.business_key.front();
        const Sql member = member_text(dimension_, Identifier{dimension_.fact_column});
        on_table({}, [&] {
            xml_.element("Level",
                         {{"name", dimension_.role},
                          {"column", is_compound ? String() : key},
                          {"type", is_compound ? "String" : level_type(dimension_.type_of(key))},
                          {"uniqueMembers", "true"}},
                         [&] {
                             if (is_compound) {
                                 write_sql(xml_, "KeyExpression", {}, member);
                             }
                             write_sql(xml_, "NameExpression", {}, exported_name(calculations_, index_, member));
                             if (!dimension_.label.empty()) {
                                 write_sql(xml_, "CaptionExpression", {}, caption());
                             }
                         });
        });
    }

    void write_levels(const String& name, const Strings& levels) {
        on_table(name, [&] {
            for (const String& level : levels) {
                write_level(level, level == levels.front());
            }
        });
    }

    void write_level(const String& column, bool is_top) {
        xml_.element("Level", {{"name", column},
                               {"column", column},
                               {"type", level_type(dimension_.type_of(column))},
                               {"uniqueMembers", is_top ? "true" : "false"}});
    }

    // Every version of a member has the label of the latest.
    Sql caption() const {
        Vector<pg::Column> key;
        for (const String& name : dimension_.business_key) {
            key.push_back({.name = name, .type = dimension_.type_of(name)});
        }
        return sql("coalesce((SELECT {label} FROM {table} d WHERE {same} ORDER BY {start} DESC NULLS LAST LIMIT 1), "
                   "'Unknown')",
                   {{"label", label_of(dimension_, nullptr, "d")},
                    {"table", pg::name_of(dimension_.table)},
                    {"same", pg::same_key(key, "d", Identifier{dimension_.fact_column})},
                    {"start", column_of("d", dimension_.start_date)}});
    }

    // Mondrian 3.11 leaves the members of a parent-child level out of `Members` unless it has a closure, and fails on
    // its captionColumn. The closure is never read, since measures ask only for data members.
    void write_tree(const Hierarchy& tree) {
        const auto closure_and_caption = [&] {
            xml_.element("Closure", {{"parentColumn", dimension_.key}, {"childColumn", dimension_.key}},
                         [&] { write_table({}); });
            xml_.element("Property", {{"name", "$caption"}, {"column", "label"}});
        };
        write_hierarchy(exported_hierarchy(dimension_, tree), "key", [&] {
            write_tree_view(tree);
            xml_.element("Level",
                         {{"name", tree.name},
                          {"column", "id"},
                          {"parentColumn", "parent_id"},
                          {"nameColumn", "name"},
                          {"ordinalColumn", "position"},
                          {"type", "String"},
                          {"uniqueMembers", "true"}},
                         closure_and_caption);
        });
    }

    void write_signs(const String& name, const Hierarchy& tree, const char* column) {
        xml_.element("Dimension", {{"name", name}, {"foreignKey", dimension_.fact_column}, {"visible", "false"}}, [&] {
            xml_.element("Hierarchy", {{"hasAll", "true"}, {"primaryKey", "key"}}, [&] {
                write_tree_view(tree);
                xml_.element(
                    "Level",
                    {{"name", hidden_level}, {"column", column}, {"type", "Integer"}, {"uniqueMembers", "true"}});
            });
        });
    }

    // Mondrian reads a level in the order of its parents' ids, and must have met each parent: so an id starts with the
    // depth. Formulas are members of the main tree only, so in another an overridden member keeps its name.
    void write_tree_view(const Hierarchy& tree) {
        const model::TreeColumns& columns = *tree.tree;
        const bool is_main = &tree == dimension_.main_tree();
        const Sql member = member_text(dimension_, "d");
        const Sql parent = column_of("d", columns.path) + "[" + column_of("d", columns.depth) + " - 1]";
        const Sql view = sql(
            R"(
WITH members AS (
    SELECT coalesce({member}, '#unknown') AS member, {parent} AS parent, {name} AS name,
           concat(to_char(coalesce({depth}, 1), 'FM00000'), {member}) AS id, coalesce({label}, 'Unknown') AS label,
           row_number() OVER (ORDER BY {order}) AS position
    FROM {versions} d)
SELECT v.key, v.sign, v.total_sign, m.id, p.id AS parent_id, m.name, m.label, m.position
FROM (SELECT {key} AS key, coalesce({ancestor}, '#unknown') AS member, coalesce({sign}, 1) AS sign,
             CASE WHEN up.depth = coalesce({depth}, 1) THEN coalesce({total_sign}, 1) ELSE 0 END AS total_sign
      FROM {table} d, unnest({path}) WITH ORDINALITY up (member, depth) WHERE {shows}) v
JOIN members m ON m.member = v.member COLLATE "default"
LEFT JOIN members p ON p.member = m.parent COLLATE "default"
WHERE v.sign <> 0
)",
            {{"key", column_of("d", dimension_.key)},
             {"sign", columns.signs.empty() ? Sql("1") : column_of("d", columns.signs) + "[up.depth]"},
             {"depth", column_of("d", columns.depth)},
             {"total_sign", columns.sign.empty() ? Sql("1") : column_of("d", columns.sign)},
             {"table", pg::name_of(dimension_.table)},
             {"path", path_of(dimension_, tree, "d")},
             {"shows", is_main ? Sql("true") : shows_in(dimension_, tree, "d")},
             {"member", member},
             {"parent", path_element_text(dimension_, tree, parent)},
             {"ancestor", path_element_text(dimension_, tree, "up.member")},
             {"name", is_main ? exported_name(calculations_, index_, member) : "coalesce(" + member + ", '#unknown')"},
             {"label", label_of(dimension_, &tree, "d")},
             {"order", display_order(dimension_, &tree, "d")},
             {"versions", latest_versions(dimension_)}});
        write_sql(xml_, "View", {{"alias", text("tree_{}_{}", index_ + 1, &tree - dimension_.hierarchies.data() + 1)}},
                  view);
    }

    Xml& xml_;
    const Calculations& calculations_;
    int index_;
    const Dimension& dimension_;
};

void write_days(Xml& xml, const Cube& cube) {
    xml.element("Dimension", {{"name", day_dimension}, {"visible", "false"}}, [&] {
        xml.element("Hierarchy", {{"hasAll", "true"}}, [&] {
            xml.element("Level", {{"name", hidden_level}, {"type", "Integer"}, {"uniqueMembers", "true"}}, [&] {
                write_sql(xml, "KeyExpression", {},
                          "(" + cube.day_of(Identifier{pg::name_of(cube.star.table).name}) + ")");
            });
        });
    });
}

} // namespace

String sign_dimension(const Dimension& dimension, const Hierarchy& tree) {
    return text("hdr__sign {} {}", dimension.role, tree.name);
}

String total_dimension(const Dimension& dimension) {
    return text("hdr__total {}", dimension.role);
}

String exported_hierarchy(const Dimension& dimension, const Hierarchy& hierarchy) {
    return &hierarchy == dimension.main_tree() ? String() : hierarchy.name;
}

// Mondrian names a hierarchy that is called as its dimension like the default one.
Strings exported_attributes(const Dimension& dimension) {
    Strings names;
    for (const String& name : dimension.attributes) {
        if (name != dimension.role && dimension.find_hierarchy(name) == nullptr && dimension.is_plain(name)) {
            names.push_back(name);
        }
    }
    return names;
}

void write_dimensions(Xml& xml, const Cube& cube, const Calculations& calculations) {
    for (int index = 0; index < static_cast<int>(cube.dimensions.size()); ++index) {
        DimensionWriter(xml, cube, calculations, index).write();
    }
    if (cube.has(Aggregator::last)) {
        write_days(xml, cube);
    }
}

} // namespace cdc::cube
