// The rows of a parent-child table, with the ways up and down its trees.
#pragma once

#include "model/base/column_uses.hpp"
#include "model/dimension/dimension_timelines.hpp"

namespace cdc::model {

// The values that a hierarchy's input has after its attributes. All but the first two are optional.
namespace tree_value {
inline constexpr const char* parent = "hdr__parent";
inline constexpr const char* label = label_value;
inline constexpr const char* tree = "hdr__tree";
inline constexpr const char* sort_order = sort_order_value;
inline constexpr const char* sign = "hdr__operator";
} // namespace tree_value

inline constexpr std::size_t max_tree_depth = 200;
inline constexpr const char* main_tree = "main";

// A member's row and those of its ancestors, up to the root.
using Lineage = Vector<const Span*>;

class TreeTimelines final : public DimensionTimelines {
public:
    // `paths` are the model's columns that list a version's ancestors.
    TreeTimelines(const catalog::Object& model, const Definition& definition, const Vector<Projection*>& projections,
                  Strings paths);

    const Field& member() const { return keying.columns.front().field; }
    Cell value(const Span& span, StringView name) const; // NULL if the hierarchy has none
    const Field* field(StringView name) const;
    String tree_of(const Span& span) const;
    bool same_member(Cell a, Cell b) const { return member_order_.compare(0, a, b) == 0; }

    // A time during which a forgotten row was a member, or erased values gave one its label, sort order or parent.
    struct ForgottenPlace {
        TimestampTz from;
        TimestampTz to;
        bool is_gone;
        bool has_label;
        bool has_sort_order;
        bool has_parent; // which is erased while the member stays
    };

    // The forgotten places of an extent, by member.
    KeyCache<Vector<ForgottenPlace>>* forgotten_places(const Extent& extent) const;

    Strings basis() const override;

    // Visits each period from `since` on during which a row has the same ancestors, or a fault. They last until the
    // next call of forget_ancestors().
    using LineageVisitor = FunctionRef<void(TimestampTz from, TimestampTz to, const Lineage&, const ErrorData* fault)>;
    void trace(const Span& row, TimestampTz since, LineageVisitor visit);
    void forget_ancestors() { ancestors_->trim(); }

    bool has_children(Cell parent, const String& tree);
    void index_sources() const override;

private:
    struct Ancestor {
        Vector<Span> rows;
        TimestampTz since = DT_NOEND; // from when on they were read
        Span fault{0, 0};             // a time during which it is known to be too deep, or in or below a cycle
        String faulty_tree;
    };

    Vector<Sql> changed_keys(const Extent& extent) const override;
    std::optional<Sql> query(const Extent& extent, const Sql& stored_keys, OnError on_error) override;

    std::optional<Sql> forgotten_places_query(const Extent& extent) const;
    Sql is_child_of(const Sql& parent) const;
    Sql once_below(const Sql& ancestors) const;
    Sql moved_members(const Extent& extent, const Sql& changes) const;
    Vector<Span> read_spans(const pg::PreparedQuery& probe, Cell key, TimestampTz since,
                            FunctionRef<bool(const Vector<Span>&)> is_enough);
    const Vector<Span>& rows_of(Cell key);
    void climb(Lineage& lineage, TimestampTz from, TimestampTz to, LineageVisitor visit);
    const ErrorData* cycle_in(const Lineage& lineage) const;
    void finish_climb(const Lineage& lineage, TimestampTz from, TimestampTz to, LineageVisitor visit);
    void note_fault(std::span<const Span* const> rows, const Span& fault);

    Strings paths_;
    Fields fields_;
    Map<String, std::size_t> places_;
    KeyType member_order_;
    String parent_column_;
    TimestampTz pass_start_ = DT_NOBEGIN;
    TimestampTz traced_since_ = DT_NOBEGIN; // from when on the ancestors are needed
    pg::PreparedQuery* member_probe_ = nullptr;
    pg::PreparedQuery* child_probe_ = nullptr;
    KeyCache<Ancestor>* ancestors_ = nullptr;
};

} // namespace cdc::model
