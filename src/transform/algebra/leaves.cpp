// The operators that have no operands.
#include "pg/memory.hpp"
#include "transform/algebra/operators.hpp"
#include "transform/algebra/pass.hpp"

namespace cdc::transform::algebra {
namespace {

class InputScan final : public Operator {
public:
    InputScan(const Input* input, const Vector<Attribute>& attributes)
        : Operator({}), input_(input), attributes_(attributes) {
        available = set_of(attributes);
        input_rows = input->estimated_rows();
        for (const int part : input->key) {
            identity.insert(attributes[part]);
        }
        for (std::size_t i = 0; i < attributes.size(); ++i) {
            if (input->columns[i].not_null) {
                not_null.insert(attributes[i]);
            }
        }
    }

    Sql rows_at(const Instant& instant) const override { return renamed(input_->rows_at(instant.time), {}); }

    std::optional<Sql> changes(Pass& pass) const override {
        const std::optional<Sql> rows = input_->changes(pass.period);
        if (!rows) {
            return std::nullopt;
        }
        return renamed(*rows, {"hdr__time", "CASE WHEN hdr__is_new THEN hdr__time "
                                            "ELSE hdr__time - interval '1 microsecond' END AS hdr__at"});
    }

    bool serves(const Search& search) const override {
        if (is_within(identity, search.equal)) {
            return true;
        }
        Vector<int> positions;
        for (const Attribute& attribute : search.equal) {
            positions.push_back(position_of(attribute));
        }
        if (search.range && !search.equal.contains(*search.range)) {
            positions.push_back(position_of(*search.range));
        }
        if (search.makes_indexes && !positions.empty()) {
            input_->index(positions);
        }
        return !positions.empty() && input_->is_indexed(positions);
    }

    String title() const override { return input_->label; }
    String maintenance() const override { return "its changed rows are read"; }
    Strings input_labels() const override { return {input_->label}; }

private:
    int position_of(const Attribute& attribute) const {
        return static_cast<int>(std::ranges::find(attributes_, attribute) - attributes_.begin());
    }

    Sql renamed(const Sql& rows, const Vector<Sql>& more) const {
        Vector<Sql> values;
        for (const Attribute& attribute : wanted) {
            values.push_back(column_of("hdr__v", input_->columns[position_of(attribute)].name) + " AS " +
                             attribute.name());
        }
        values.insert(values.end(), more.begin(), more.end());
        return sql("SELECT {values} FROM ({rows}) hdr__v", {{"values", join(values)}, {"rows", rows}});
    }

    const Input* input_;
    Vector<Attribute> attributes_;
};

class Constants final : public Operator {
public:
    Constants(const Vector<Attribute>& attributes, const Vector<Vector<const Term*>>& rows, const Attribute& number)
        : Operator({}), attributes_(attributes), rows_(rows) {
        attributes_.push_back(number);
        available = set_of(attributes_);
        identity = not_null = {number};
        for (const Vector<const Term*>& row : rows) {
            std::ranges::for_each(row, [&](const Term* value) { use(value); });
        }
    }

    Sql rows_at(const Instant& instant) const override {
        Vector<Sql> rows;
        for (const Vector<const Term*>& row : rows_) {
            Sql values = "(";
            for (const Term* value : row) {
                values += value->at(instant) + ", ";
            }
            rows.push_back(values + rows.size() + ")");
        }
        return sql("SELECT {wanted} FROM (VALUES {rows}) hdr__v ({names})",
                   {{"wanted", names_of(wanted)},
                    {"rows", join(rows)},
                    {"names", join_each(attributes_, [](const Attribute& attribute) { return attribute.name(); })}});
    }

    std::optional<Sql> changes(Pass& /*pass*/) const override { return std::nullopt; }
    bool serves(const Search& /*search*/) const override { return false; }
    String title() const override { return "VALUES"; }
    String maintenance() const override { return "these rows never change"; }

private:
    Vector<Attribute> attributes_;
    Vector<Vector<const Term*>> rows_;
};

} // namespace

Operator* scan(const Input* input, const Vector<Attribute>& attributes) {
    return pg::make<InputScan>(input, attributes);
}

Operator* constants(const Vector<Attribute>& attributes, const Vector<Vector<const Term*>>& rows,
                    const Attribute& number) {
    return pg::make<Constants>(attributes, rows, number);
}

} // namespace cdc::transform::algebra
