#include "cube/query/mapping.hpp"

#include "cube/definition/versions.hpp"
#include "pg/memory.hpp"

namespace cdc::cube {
namespace {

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
        add_other_slices();
        lowest_depths_.clear();
        const Sql is_operand = member_ + " = ANY (" + array_of(resolved_.calculations.operands(use_.solved)) + ")";
        if (use_.member_slice && has_constant(use_.solved)) {
            member_ = "CASE WHEN " + is_operand + " THEN " + member_ + " END";
        } else {
            conditions_.push_back(is_operand);
        }
        is_for_formulas_ = true;
        return *this;
    }

    // The cells of an operand that is named through another axis, as a slice of that axis would have them.
    Branch& for_operand(const String& operand, const Slice& slice) {
        add_axes();
        add_other_slices();
        if (slice.axis.kind == Axis::Kind::column) {
            conditions_.push_back(matches_column(dimension_, slice));
            keep_below(slice.axis.tree(), slice.axis.level);
        } else {
            add_slice(slice);
        }
        member_ = Sql(Literal{operand}) + "::text";
        is_for_formulas_ = true;
        return *this;
    }

    bool is_weighted() const { return !weight().empty(); }

    // The branches of a union all have a weight if one has.
    Mapping mapping(const Sql& versions, bool needs_weight = false) const {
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
        } else if (needs_weight) {
            columns.emplace_back("1 AS weight");
            result.is_weighted = true;
        }
        result.query = sql("SELECT {columns}\n        FROM {versions}{joins}{where}",
                           {{"columns", join(columns)},
                            {"versions", versions.empty() ? counted_versions(dimension_, resolved_.as_is) : versions},
                            {"joins", joins_},
                            {"where", conditions.empty() ? Sql() : "\n        WHERE " + join(conditions, " AND ")}});
        return result;
    }

private:
    void add_other_slices() {
        for (const Slice& slice : use_.slices) {
            if (!use_.member_slice || &slice != &use_.slices[*use_.member_slice]) {
                add_slice(slice);
            }
        }
    }

    const LevelFormulas* formulas_of(const Axis& axis) const {
        const std::optional<int> number = resolved_.calculations.find_level(axis);
        const auto found = std::find_if(use_.levels.begin(), use_.levels.end(),
                                        [&](const LevelFormulas& level) { return level.number == number; });
        return found == use_.levels.end() ? nullptr : &*found;
    }

    static Sql alias_of(const LevelFormulas& level) { return sql("f{number}", {{"number", level.number + 1}}); }

    Sql level_value(const Axis& axis) const {
        const Sql value = coordinate_of(dimension_, axis.column);
        const LevelFormulas* level = formulas_of(axis);
        return level == nullptr ? value : "CASE WHEN NOT " + alias_of(*level) + ".is_operand THEN " + value + " END";
    }

    // Whether a version has one of the real values that a level's slices ask for, and that no formula overrides.
    Sql is_shown_on(const LevelFormulas& level) const {
        const Calculations& calculations = resolved_.calculations;
        const Axis& axis = *calculations.level(level.number);
        Strings calculated;
        for (const std::size_t id : calculations.of_dimension(level.number)) {
            calculated.push_back(calculations.member(id).member);
        }
        Vector<Sql> conditions{
            sql("({value} = ANY ({calculated})) IS NOT TRUE",
                {{"value", as_text(column_of("d", axis.column), dimension_.type_of(axis.column).type)},
                 {"calculated", array_of(calculated)}})};
        for (Slice slice : use_.slices) {
            if (is_same_column(slice.axis, axis)) {
                slice.values.erase(std::remove_if(slice.values.begin(), slice.values.end(),
                                                  [&](const String& value) { return contains(calculated, value); }),
                                   slice.values.end());
                conditions.push_back(matches_column(dimension_, slice));
            }
        }
        return join(conditions, " AND ");
    }

    // Gives a version a row for the answer, and one for each operand of a level's formulas that it counts in. With a
    // constant, a formula has a value wherever there are facts.
    void add_level_formulas(const LevelFormulas& level) {
        const Calculations& calculations = resolved_.calculations;
        Vector<Sql> rows{"(NULL::text, false, " + (level.axis ? is_shown_on(level) : Sql("false")) + ")"};
        if (has_constant(level.solved)) {
            rows.emplace_back("(NULL, true, true)");
        }
        for (const String& operand : calculations.operands(level.solved)) {
            if (!calculations.find(level.number, operand)) {
                rows.push_back(
                    sql("({operand}, true, {match})",
                        {{"operand", Literal{operand}},
                         {"match", matches_column(dimension_, {*calculations.level(level.number), {operand}})}}));
            }
        }
        const Sql alias = alias_of(level);
        join_laterally("(VALUES " + join(rows) + ") " + alias + " (member, is_operand, counts)");
        conditions_.push_back(alias + ".counts");
        outputs_.emplace_back(member_coordinate(level.number), alias + ".member");
        outputs_.emplace_back(operand_coordinate(level.number), alias + ".is_operand");
    }

    void add_axes() {
        for (const LevelFormulas& level : use_.levels) {
            add_level_formulas(level);
        }
        for (const std::size_t index : use_.axes) {
            const Axis& axis = resolved_.axes[index];
            if (axis.kind == Axis::Kind::levels) {
                add_levels(index, *axis.hierarchy);
            } else if (axis.kind == Axis::Kind::column) {
                outputs_.emplace_back(value_coordinate(index), level_value(axis));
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
            outputs_.emplace_back(level_coordinate(axis, level),
                                  sql("CASE WHEN {depth} > {level} THEN {value} END",
                                      {{"depth", own_depth},
                                       {"level", level},
                                       {"value", coordinate_of(dimension_, hierarchy.levels[level])}}));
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
        member_ = path_element_text(dimension_, *rolled_, "up.member") + " COLLATE \"default\"";
        counting_ = rolled_;
        depths_ = {"up.depth::int"};
        is_past_axes_ = true;
    }

    void add_slice(const Slice& slice) {
        const Axis& axis = slice.axis;
        if (axis.kind == Axis::Kind::levels) {
            const auto depth = level_depths_.find(axis.hierarchy);
            conditions_.push_back(
                matches_levels(dimension_, slice, depth == level_depths_.end() ? Sql() : depth->second));
        } else if (axis.kind == Axis::Kind::column) {
            if (formulas_of(axis) == nullptr) {
                conditions_.push_back(matches_column(dimension_, slice));
            }
            keep_below(axis.tree(), axis.level);
        } else if (axis.tree() == nullptr && slice.range) {
            conditions_.push_back(is_key_in(dimension_, *slice.range));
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
                                           : matches(path_element_text(dimension_, tree, "p.member"), slice, TEXTOID)},
                 {"alias", alias}}));
        conditions_.push_back(alias + ".depth IS NOT NULL");
        if (!slice.axis.is_whole) {
            conditions_.push_back(shows_in(dimension_, tree, "d"));
        }
        keep_below(&tree, alias + ".depth");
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

    bool has_constant(const FormulaIds& ids) const {
        return std::any_of(ids.begin(), ids.end(), [&](std::size_t id) {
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

Mapping map_dimension(const ResolvedQuery& resolved, std::size_t dimension, const Sql& versions) {
    const DimensionUse& use = resolved.uses[dimension];
    if (use.solved.empty()) {
        return Branch(resolved, dimension).for_answer().mapping(versions);
    }
    Vector<Branch*> branches{&pg::make<Branch>(resolved, dimension)->for_formulas()};
    for (const String& operand : resolved.calculations.operands(use.solved)) {
        if (const Slice* slice = resolved.calculations.slice_of(operand)) {
            branches.push_back(&pg::make<Branch>(resolved, dimension)->for_operand(operand, *slice));
        }
    }
    if (use.member_axis) {
        branches.push_back(&pg::make<Branch>(resolved, dimension)->for_answer());
    }
    const bool is_weighted =
        std::any_of(branches.begin(), branches.end(), [](const Branch* branch) { return branch->is_weighted(); });
    Mapping mapping = branches.front()->mapping(versions, is_weighted);
    for (std::size_t i = 1; i < branches.size(); ++i) {
        mapping.query += "\n        UNION ALL\n        " + branches[i]->mapping(versions, is_weighted).query;
    }
    return mapping;
}

} // namespace cdc::cube
