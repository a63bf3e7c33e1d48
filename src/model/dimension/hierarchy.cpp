// Hierarchies: a parent-child table as a type 2 dimension, each member with its place in each tree.
#include "model/base/conversion.hpp"
#include "model/dimension/tree_columns.hpp"
#include "model/kind/kinds.hpp"
#include "model/declare/resolver.hpp"
#include "pg/error.hpp"
#include "model/dimension/stand_ins.hpp"

extern "C" {
#include "parser/parse_coerce.h"
}

namespace cdc::model {
namespace {

constexpr std::size_t max_trees = 32;

void define_hierarchy(const Declaration& declaration, Definition& definition) {
    const Request& request = declaration.request;
    const catalog::Options& arguments = request.arguments;
    Resolver resolver(declaration);
    const String member = resolver.column(request.required("member"));
    if (const Oid type = resolver.source().column(member).type.type; get_array_type(type) == InvalidOid) {
        pg::fail(ERRCODE_DATATYPE_MISMATCH, text("a member cannot be of type {}", format_type_be(type)));
    }
    definition.key_names = resolver.add_key({member});
    resolver.add_attributes(arguments.list("attributes"));
    resolver.add_value(tree_value::parent, Sql(Identifier{resolver.column(request.required("parent"))}).text());
    resolver.add_value(tree_value::label, arguments.text(arguments.has("label") ? "label" : "member"));
    for (const auto& [argument, name] : {std::pair{"hierarchy", tree_value::tree},
                                         {"sort_order", tree_value::sort_order},
                                         {"operator", tree_value::sign}}) {
        if (arguments.has(argument)) {
            resolver.add_value(name, arguments.text(argument));
        }
    }
    definition.inputs.push_back(resolver.input());
    define_open_period(request, definition);
    define_unknown(request, definition);
    const bool has_trees = arguments.has("hierarchy");
    if (declaration.earlier == nullptr ||
        has_trees != (declaration.earlier->inputs.front().find_value(tree_value::tree) != nullptr)) {
        definition.state.tree_depths = has_trees ? TreeDepths() : TreeDepths{{main_tree, 1}};
    }
}

Vector<Attribute> hierarchy_attributes(const Definition& definition, const TreeTimelines& timelines) {
    Vector<Attribute> attributes;
    for (std::size_t i = 0; i < definition.inputs.front().attribute_names().size(); ++i) {
        attributes.push_back({timelines.inputs.front()->fields()[i]});
    }
    for (const StarHierarchy& tree : trees_of(definition)) {
        const Vector<Attribute> more = tree_attributes(tree, timelines);
        attributes.insert(attributes.end(), more.begin(), more.end());
    }
    return attributes;
}

class Hierarchy final : public Design, public Versions {
public:
    Hierarchy(const catalog::Object& model, const Definition& definition, TreeTimelines& timelines)
        : Versions(model, definition, timelines.stored_key(), hierarchy_attributes(definition, timelines)),
          model_(model), timelines_(timelines), trees_(trees_of(definition)), depths_(definition.state.tree_depths),
          end_date_(definition.housekeeping_name("end_date")) {
        stages.push_back({&timelines, {this}});
        sources = &timelines;
        starts_.push_back(1 + definition.inputs.front().attribute_names().size());
        for (const StarHierarchy& tree : trees_) {
            starts_.push_back(starts_.back() + tree_attributes(tree, timelines).size());
        }
    }

    Vector<View> views() const override {
        const QualifiedName table = pg::name_of(table_of(model_));
        Vector<Sql> pairs;
        for (const StarHierarchy& tree : trees_) {
            pairs.push_back(
                closure(table, Literal{tree.name}, column_of("t", tree.tree->path), column_of("t", tree.tree->depth)));
        }
        if (pairs.empty()) {
            pairs.push_back(
                closure(table, "NULL", cast_to("NULL", {get_array_type(timelines_.member().type.type)}), "0"));
        }
        return {current_view(table),
                {"closure", join(pairs, " UNION ALL "),
                 text("Each version of a member of {}, with itself and each ancestor", table.display())}};
    }

    bool learn(ModelState& state) const override {
        const bool has_grown = depths_ != state.tree_depths;
        state.tree_depths = depths_;
        return has_grown;
    }

    void open(const Extent& extent) override { forgotten_ = timelines_.forgotten_places(extent); }

    Rows rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) override {
        timelines_.forget_ancestors();
        is_outgrown_ = false;
        member_ = timeline.key.front();
        Vector<Span> places;
        for (const Span& row : timeline.spans) {
            timelines_.trace(row, timeline.since,
                             [&](TimestampTz from, TimestampTz to, const Lineage& lineage, const ErrorData* fault) {
                                 places.push_back({from, to, {}, fault});
                                 if (fault == nullptr) {
                                     place(lineage, places.back());
                                 }
                             });
        }
        if (is_outgrown_) {
            return stored;
        }
        timeline.spans = std::move(places);
        const Vector<State> states = states_across_trees(timeline, skips);
        Rows wanted = versions(states, timeline.since, forgotten_ != nullptr ? without_places(stored) : stored);
        for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
            last_places_[tree] = {.order = last_order(tree, states)};
            std::for_each(wanted.begin(), wanted.end(), [&](Cells row) { overwrite_place(tree, row); });
        }
        return wanted;
    }

    // The older versions may be in a tree that this one isn't in.
    bool overwrites_older(const Rows& stored, const Rows& wanted) const override {
        for (std::size_t tree = 0; tree < trees_.size() && !is_outgrown_; ++tree) {
            const auto differs = [&](std::size_t column) {
                const std::size_t i = others_in_row(tree) + column;
                return !layout.columns[i].field.same(stored.front()[i], wanted.front()[i]);
            };
            if (stored.front()[others_in_row(tree) + depth_column].isnull || differs(is_leaf_column) ||
                differs(tree_order_column)) {
                return true;
            }
        }
        return false;
    }

    void overwrite_older(Cells row, const Rows& /*wanted*/) override {
        for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
            overwrite_place(tree, row);
        }
    }

private:
    // What all versions of the member at hand have in one tree.
    struct LastPlace {
        std::optional<bool> is_leaf = {}; // once a version has needed it
        std::optional<Cell> order = {};   // nothing if it has not been in the tree since its timeline starts
    };

    Sql closure(const QualifiedName& table, const Sql& tree, const Sql& path, const Sql& depth) const {
        return sql(R"(
            SELECT {tree}::text AS hierarchy, a.ancestor, {member} AS descendant, ({depth} - a.level)::int AS distance,
                   {start} AS start_date, {end} AS end_date
            FROM {table} t, unnest({path}) WITH ORDINALITY a (ancestor, level))",
                   {{"tree", tree},
                    {"member", column_of("t", layout.name(layout.key.front()))},
                    {"depth", depth},
                    {"start", column_of("t", layout.name(*layout.time))},
                    {"end", column_of("t", end_date_)},
                    {"table", table},
                    {"path", path}});
    }

    // The place among a state's values of a tree's first column after the levels.
    std::size_t others_of(std::size_t tree) const { return starts_[tree] + trees_[tree].levels.size(); }

    // The place among a row's columns of a tree's first column after the levels.
    std::size_t others_in_row(std::size_t tree) const { return column_of_attribute(others_of(tree) - 1); }

    Rows without_places(const Rows& stored) const {
        Rows rows = layout.rows_before(stored, DT_NOEND);
        for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
            const std::size_t others = others_in_row(tree);
            const auto last = std::find_if(stored.rbegin(), stored.rend(),
                                           [&](Cells row) { return !row[others + depth_column].isnull; });
            for (const Cells row : last == stored.rend() ? Rows() : rows) {
                erase_from_order(timelines_, *forgotten_, last->subspan(others), time_of((*last)[*layout.time]),
                                 end_of(*last), row.subspan(others));
                erase_places(timelines_, *forgotten_, time_of(row[*layout.time]), end_of(row),
                             row.first(others).last(trees_[tree].levels.size()), row.subspan(others));
            }
        }
        return rows;
    }

    int32& depth_of(const String& tree) {
        const pg::InContext keep(memory_);
        return depths_[tree];
    }

    // Gives a span a state's values for one tree, whose number becomes its input.
    void place(const Lineage& lineage, Span& span) {
        const String name = timelines_.tree_of(*lineage.front());
        if (!depths_.contains(name) && depths_.size() == max_trees) {
            span.error =
                data_error(ERRCODE_PROGRAM_LIMIT_EXCEEDED, text("a hierarchy can have at most {} trees", max_trees));
            return;
        }
        int32& depth = depth_of(name);
        depth = std::max(depth, static_cast<int32>(lineage.size()));
        const auto tree =
            std::find_if(trees_.begin(), trees_.end(), [&](const StarHierarchy& each) { return each.name == name; });
        if (tree == trees_.end() || tree->levels.size() < lineage.size()) {
            is_outgrown_ = true;
            return;
        }
        span.input = static_cast<int>(tree - trees_.begin());
        span.values = make_cells(starts_.back());
        std::copy_n(lineage.front()->values.begin(), starts_.front(), span.values.begin());
        span.error = fill_tree_columns(timelines_, lineage, span.values.subspan(starts_[span.input]),
                                       span.values.subspan(others_of(span.input)));
    }

    // The attributes are those of the member's row in the first of its trees.
    Vector<State> states_across_trees(Timeline& timeline, Vector<Skip>& skips) const {
        Vector<State> states;
        sweep(timeline, [&](TimestampTz from, TimestampTz to, ActiveSpans active) {
            Lineage rows(active.begin(), active.end());
            std::sort(rows.begin(), rows.end(), [](const Span* a, const Span* b) { return a->input < b->input; });
            const Cells values = rows.empty() ? Cells() : make_cells(starts_.back());
            const auto failed =
                std::find_if(rows.begin(), rows.end(), [](const Span* row) { return row->error != nullptr; });
            const auto twice = std::adjacent_find(rows.begin(), rows.end(),
                                                  [](const Span* a, const Span* b) { return a->input == b->input; });
            if (failed != rows.end() || twice != rows.end()) {
                const ErrorData* fault = failed != rows.end() ? (*failed)->error : fault_of({&*twice, 2});
                skips.push_back({from, fault->sqlerrcode, fault->message, to == DT_NOEND});
                return;
            }
            for (const Span* row : rows) {
                const std::size_t first = row == rows.front() ? 0 : starts_[row->input];
                std::copy_n(&row->values[first], starts_[row->input + 1] - first, &values[first]);
            }
            states.push_back({from, values});
        });
        return states;
    }

    std::optional<Cell> last_order(std::size_t tree, const Vector<State>& states) const {
        const std::size_t others = others_of(tree);
        const auto last = std::find_if(states.rbegin(), states.rend(), [&](const State& state) {
            return !state.values.empty() && !state.values[others + depth_column].isnull;
        });
        return last == states.rend() ? std::nullopt : std::optional(last->values[others + tree_order_column]);
    }

    // Every version that is in a tree gets the member's last position there.
    void overwrite_place(std::size_t tree, Cells row) {
        const Cells others = row.subspan(others_in_row(tree));
        LastPlace& last = last_places_[tree];
        if (others[depth_column].isnull) {
            return;
        }
        if (!last.is_leaf) {
            last.is_leaf = !timelines_.has_children(member_, trees_[tree].name);
        }
        others[is_leaf_column] = bool_cell(*last.is_leaf);
        others[tree_order_column] = last.order.value_or(others[tree_order_column]);
    }

    const catalog::Object& model_;
    TreeTimelines& timelines_;
    Vector<StarHierarchy> trees_;
    Vector<LastPlace> last_places_ = Vector<LastPlace>(trees_.size());
    Cell member_{};
    Columns starts_; // of each tree's columns among a state's values, and their end
    TreeDepths depths_;
    String end_date_;
    KeyCache<Vector<TreeTimelines::ForgottenPlace>>* forgotten_ = nullptr;
    bool is_outgrown_ = false;
    MemoryContext memory_ = CurrentMemoryContext;
};

Design* design_hierarchy(const catalog::Object& model, const Definition& definition) {
    const Input& input = definition.inputs.front();
    const catalog::Object source_object = dependency(model, input.source());
    const Origin& source = origin_of(source_object);
    const pg::ColumnType member = source.column(input.key.front()).type;
    // A parent that the member's type can't hold is no member.
    Definition& projected = *pg::make<Definition>(with_row_keys(model, definition));
    for (Mapping& value : projected.inputs.front().values) {
        if (value.name == tree_value::parent) {
            const pg::ColumnType& parent = source.column(pg::parse_identifier(value.expression)).type;
            if (TypeCategory(parent.type) == TypeCategory(member.type)) {
                value.expression = if_exact(Sql::trusted(value.expression), parent, {member.type}).text();
            }
        }
    }
    const WantedTypes wanted{{tree_value::parent, {member.type, -1, member.collation}},
                             {tree_value::tree, plain_type(TEXTOID)},
                             {tree_value::sign, plain_type(TEXTOID)}};
    Strings paths;
    for (const StarHierarchy& tree : trees_of(definition)) {
        paths.push_back(tree.tree->path);
    }
    auto* timelines =
        pg::make<TreeTimelines>(model, definition, projections_of(model, projected, wanted), std::move(paths));
    return pg::make<Hierarchy>(model, definition, *timelines);
}

} // namespace

const Kind hierarchy_kind{
    .name = "hierarchy", .define = define_hierarchy, .design = design_hierarchy, .is_dimension = true};

} // namespace cdc::model
