#include "cube/query/mapping.hpp"

#include "cube/definition/versions.hpp"
#include "pg/conversion.hpp"

namespace cdc::cube {
namespace {

Sql matches(const Sql& value, const Slice& slice, Oid type) {
    return sql(
        "({value} {equals} ANY ({values}){or_null})",
        {{"value", value},
         {"equals", type == TEXTOID || type == INT4OID || type == INT8OID ? Sql("=") : pg::equality_operator(type)},
         {"values", array_of(slice.values, pg::ColumnType{type}.name())},
         {"or_null", slice.has_null ? " OR " + value + " IS NULL" : Sql()}});
}

// One SELECT over the versions. Depths are places in a version's path.
class Branch {
public:
    Branch(const ResolvedQuery& resolved, std::size_t index)
        : resolved_(resolved), index_(index), dimension_(resolved.cube.dimensions[index]), use_(resolved.uses[index]) {}

    // The cells that the answer shows.
    Branch& for_answer() {
        add_axes();
        if (use_.member_axis) {
            const Axis& axis = resolved_.axes[*use_.member_axis];
            roll_up(axis);
            if (axis.tree() != nullptr && !axis.is_whole) {
                conditions_.push_back(shows_in(dimension_, *axis.tree(), "d"));
            }
        }
        for (const Slice& slice : use_.slices) {
            add_slice(slice);
        }
        return *this;
    }

    // The cells of the members that formulas name, whichever members are sliced. With a constant, a formula has a value
    // wherever there are facts, so those of other members are kept too, without a member.
    Branch& for_formulas() {
        add_axes();
        roll_up(use_.member_axis ? resolved_.axes[*use_.member_axis] : use_.slices[use_.member_slice.value_or(0)].axis);
        for (const Slice& slice : use_.slices) {
            if (!use_.member_slice || &slice != &use_.slices[*use_.member_slice]) {
                add_slice(slice);
            }
        }
        lowest_depths_.clear();
        const Sql is_operand = member_ + " = ANY (" + array_of(resolved_.calculations.operands(use_.solved)) + ")";
        if (use_.member_slice && has_constant()) {
            member_ = "CASE WHEN " + is_operand + " THEN " + member_ + " END";
        } else {
            conditions_.push_back(is_operand);
        }
        is_for_formulas_ = true;
        return *this;
    }

    Mapping mapping() const {
        Mapping result;
        Vector<Sql> columns{counted_key(dimension_, resolved_.as_is) + " AS key"};
        const auto output = [&](const String& name, const Sql& value) {
            columns.push_back(value + " AS " + Identifier{name});
            result.coordinates.push_back(name);
        };
        for (const auto& [name, value] : outputs_) {
            output(name, value);
        }
        if (!member_.empty()) {
            output(member_coordinate(index_), member_);
        }
        if (!use_.solved.empty()) {
            output(operand_coordinate(index_), is_for_formulas_ ? Sql("true") : Sql("false"));
        }
        Vector<Sql> conditions = conditions_;
        for (const Sql& depth : lowest_depths_) {
            conditions.push_back("up.depth >= " + depth);
        }
        if (const Sql sign = weight(); !sign.empty()) {
            columns.push_back(sign + " AS weight");
            conditions.push_back(sign + " <> 0");
            result.is_weighted = true;
        }
        result.query = sql("SELECT {columns}\n        FROM {versions}{joins}{where}",
                           {{"columns", join(columns)},
                            {"versions", counted_versions(dimension_, resolved_.as_is)},
                            {"joins", joins_},
                            {"where", conditions.empty() ? Sql() : "\n        WHERE " + join(conditions, " AND ")}});
        return result;
    }

private:
    void add_axes() {
        for (const std::size_t index : use_.axes) {
            const Axis& axis = resolved_.axes[index];
            if (axis.kind == Axis::Kind::levels) {
                add_levels(index, *axis.hierarchy);
            } else if (axis.kind == Axis::Kind::column) {
                outputs_.emplace_back(value_coordinate(index), value_of(axis.column));
                count_at(axis.tree(), axis.level);
            }
        }
        is_past_axes_ = !depths_.empty();
    }

    void add_levels(std::size_t axis, const Hierarchy& hierarchy) {
        const Sql depth = Identifier{value_coordinate(axis)};
        join_laterally(sql("generate_series(1, {count}) l{axis} ({depth})",
                           {{"count", hierarchy.levels.size()}, {"axis", axis}, {"depth", depth}}));
        const Sql own_depth = sql("l{axis}.{depth}", {{"axis", axis}, {"depth", depth}});
        outputs_.emplace_back(value_coordinate(axis), own_depth);
        for (std::size_t level = 0; level < hierarchy.levels.size(); ++level) {
            outputs_.emplace_back(
                level_coordinate(axis, level),
                sql("CASE WHEN {depth} > {level} THEN {value} END",
                    {{"depth", own_depth}, {"level", level}, {"value", value_of(hierarchy.levels[level])}}));
        }
        level_depths_.emplace(&hierarchy, own_depth);
    }

    // Gives a version a row for each member above it, where it counts whatever the levels and slices.
    void roll_up(const Axis& axis) {
        rolled_ = axis.tree();
        if (rolled_ == nullptr) {
            member_ = member_text(dimension_, "d");
            return;
        }
        join_laterally("unnest(" + path_of(dimension_, *rolled_, "d") + ") WITH ORDINALITY up (member, depth)");
        member_ = as_text("up.member", member_type(*rolled_)) + " COLLATE \"default\"";
        counting_ = rolled_;
        depths_ = {"up.depth::int"};
        is_past_axes_ = true;
    }

    void add_slice(const Slice& slice) {
        const Axis& axis = slice.axis;
        if (axis.kind == Axis::Kind::levels) {
            conditions_.push_back(matches_levels(slice));
        } else if (axis.kind == Axis::Kind::column) {
            conditions_.push_back(matches(value_of(axis.column), slice, coordinate_type(dimension_, axis.column)));
            keep_below(axis.tree(), axis.level);
        } else if (axis.tree() == nullptr) {
            conditions_.push_back(is_typed(slice)
                                      ? matches(column_list(dimension_.business_key, "d"), slice, key_type())
                                      : matches(member_text(dimension_, "d"), slice, TEXTOID));
        } else {
            add_subtrees(slice);
        }
    }

    // A version below two of the members counts once, for the higher.
    void add_subtrees(const Slice& slice) {
        const Hierarchy& tree = *slice.axis.tree();
        const Sql alias = sql("s{number}", {{"number", conditions_.size()}});
        join_laterally(
            sql("(SELECT min(depth)::int FROM unnest({path}) WITH ORDINALITY p (member, depth) WHERE {match}) "
                "{alias} (depth)",
                {{"path", path_of(dimension_, tree, "d")},
                 {"match", is_typed(slice) ? matches("p.member", slice, key_type())
                                           : matches(as_text("p.member", member_type(tree)), slice, TEXTOID)},
                 {"alias", alias}}));
        conditions_.push_back(alias + ".depth IS NOT NULL");
        if (!slice.axis.is_whole) {
            conditions_.push_back(shows_in(dimension_, tree, "d"));
        }
        keep_below(&tree, alias + ".depth");
    }

    Sql matches_levels(const Slice& slice) const {
        const auto axis_depth = level_depths_.find(slice.axis.hierarchy);
        Vector<Sql> values;
        for (const String& level : slice.axis.hierarchy->levels) {
            values.push_back(value_of(level));
        }
        return sql(
            "EXISTS (SELECT FROM generate_series(1, {deepest}) p (depth) WHERE {match})",
            {{"deepest", axis_depth == level_depths_.end() ? Sql(values.size()) : axis_depth->second},
             {"match", matches(level_member(dimension_, *slice.axis.hierarchy, values, "p.depth"), slice, TEXTOID)}});
    }

    void keep_below(const Hierarchy* tree, const Sql& depth) {
        if (tree != nullptr && tree == rolled_) {
            lowest_depths_.push_back(depth);
        }
        count_at(tree, depth);
    }

    // Operators apply up to the deepest member that the axes name, or else that the slices do, in the first tree.
    void count_at(const Hierarchy* tree, const Sql& depth) {
        if (tree != nullptr && !is_past_axes_ && (counting_ == nullptr || counting_ == tree)) {
            counting_ = tree;
            depths_.push_back(depth);
        }
    }

    Sql weight() const {
        if (use_.is_left_out()) {
            return "coalesce(" + column_of("d", dimension_.main_tree()->tree->sign) + ", 1)";
        }
        if (counting_ == nullptr || counting_->tree->signs.empty()) {
            return {};
        }
        return sql("coalesce({signs}[{depth}], 1)",
                   {{"signs", column_of("d", counting_->tree->signs)},
                    {"depth", depths_.size() == 1 ? depths_.front() : "greatest(" + join(depths_) + ")"}});
    }

    bool has_constant() const {
        return std::any_of(use_.solved.begin(), use_.solved.end(), [&](std::size_t id) {
            const Vector<Term>& terms = resolved_.calculations.formula(id).terms;
            return std::any_of(terms.begin(), terms.end(),
                               [](const Term& term) { return term.kind == Term::Kind::number; });
        });
    }

    // The name of a calculated member need not be a value of the key's type.
    bool is_typed(const Slice& slice) const {
        return dimension_.business_key.size() == 1 &&
               std::none_of(slice.values.begin(), slice.values.end(), [&](const String& value) {
                   return resolved_.calculations.find(static_cast<int>(index_), value).has_value();
               });
    }

    Oid key_type() const { return dimension_.type_of(dimension_.business_key.front()).type; }

    Sql value_of(const String& column) const {
        const Sql value = column_of("d", column);
        return dimension_.is_plain(column) ? value : as_text(value, dimension_.type_of(column).type);
    }

    Oid member_type(const Hierarchy& tree) const { return get_element_type(dimension_.type_of(tree.tree->path).type); }

    void join_laterally(const Sql& relation) { joins_ += "\n        CROSS JOIN LATERAL " + relation; }

    const ResolvedQuery& resolved_;
    std::size_t index_;
    const Dimension& dimension_;
    const DimensionUse& use_;
    Sql joins_;
    Vector<Sql> conditions_;
    Vector<std::pair<String, Sql>> outputs_;
    Sql member_;
    Map<const Hierarchy*, Sql> level_depths_;
    const Hierarchy* rolled_ = nullptr;
    Vector<Sql> lowest_depths_; // a slice shows no member above its own
    const Hierarchy* counting_ = nullptr;
    Vector<Sql> depths_;
    bool is_past_axes_ = false;
    bool is_for_formulas_ = false;
};

} // namespace

String member_coordinate(std::size_t dimension) {
    return text("member_{}", dimension + 1);
}

String operand_coordinate(std::size_t dimension) {
    return text("is_operand_{}", dimension + 1);
}

String value_coordinate(std::size_t axis) {
    return text("axis_{}", axis + 1);
}

String level_coordinate(std::size_t axis, std::size_t level) {
    return text("axis_{}_level_{}", axis + 1, level + 1);
}

Mapping map_dimension(const ResolvedQuery& resolved, std::size_t dimension) {
    const DimensionUse& use = resolved.uses[dimension];
    if (use.solved.empty()) {
        return Branch(resolved, dimension).for_answer().mapping();
    }
    Mapping mapping = Branch(resolved, dimension).for_formulas().mapping();
    if (use.member_axis) {
        mapping.query += "\n        UNION ALL\n        " + Branch(resolved, dimension).for_answer().mapping().query;
    }
    return mapping;
}

Oid coordinate_type(const Dimension& dimension, const String& column) {
    return dimension.is_plain(column) ? dimension.type_of(column).type : TEXTOID;
}

Sql as_text(const Sql& value, Oid type) {
    return pg::is_built_in(type) ? value + "::text" : pg::cast_plainly(value, {type}, {TEXTOID});
}

Sql level_member(const Dimension& dimension, const Hierarchy& hierarchy, const Vector<Sql>& values, const Sql& depth) {
    Vector<Sql> escaped;
    for (std::size_t level = 0; level < values.size(); ++level) {
        escaped.push_back("replace(replace(" +
                          as_text(values[level], coordinate_type(dimension, hierarchy.levels[level])) +
                          R"( COLLATE "default", E'\\', E'\\\\'), '/', E'\\/'))");
    }
    return sql(
        "CASE WHEN {depth} > 1 OR {top} IS NOT NULL THEN array_to_string((ARRAY[{values}])[1:{depth}], '/', '') END",
        {{"top", values.front()}, {"values", join(escaped)}, {"depth", depth}});
}

} // namespace cdc::cube
