#include "model/fact/summary.hpp"

namespace cdc::model {
namespace {

// Beyond this, summing everything again is no dearer.
constexpr std::size_t max_touched_keys = 2000000;

Oid type_of_sum(Oid type) {
    return type == INT2OID || type == INT4OID ? INT8OID : (type == INT8OID ? NUMERICOID : type);
}

} // namespace

Summary::Summary(const catalog::Object& model, const Layout& detail, Columns roles, const Columns& measures)
    : model_(model), detail_(detail), roles_(std::move(roles)), measures_(measures) {
    layout.comment = text("A fact that pg_cdc keeps: the sums of {}_{}", model.name, detail.role);
    layout.fill_factor = 85;
    for (const std::size_t role : roles_) {
        layout.key.push_back(layout.columns.size());
        layout.columns.push_back(detail.columns[role]);
    }
    for (const Field& measure : detail.fields(measures)) {
        layout.add({measure.name, {type_of_sum(measure.type.type)}});
    }
    for (LayoutColumn& column : layout.columns) {
        column.is_journaled = true;
    }
}

bool Summary::sums_alike(Cells a, Cells b) const {
    const auto is_same = [&](std::size_t i) { return detail_.columns[i].field.same(a[i], b[i]); };
    return std::all_of(roles_.begin(), roles_.end(), is_same) &&
           std::all_of(measures_.begin(), measures_.end(), is_same);
}

void Summary::touch(Cells detail_row) {
    has_too_many_ = has_too_many_ || touched_.size() >= max_touched_keys;
    for (std::size_t i = 0; !has_too_many_ && i < roles_.size(); ++i) {
        touched_.push_back(DatumGetInt64(detail_row[roles_[i]].value));
    }
}

Vector<Sql> Summary::keys(const Extent& extent) {
    const auto keys_in = [&](const char* role) {
        return sql("SELECT {keys}, timestamptz '-infinity' FROM {table}",
                   {{"keys", column_list(layout.names(layout.key))}, {"table", pg::name_of(table_of(model_, role))}});
    };
    if (extent.is_everything() || has_too_many_) {
        return {keys_in(detail_.role), keys_in(layout.role)};
    }
    if (touched_.empty()) {
        return {};
    }
    Vector<Sql> arrays;
    for (std::size_t role = 0; role < roles_.size(); ++role) {
        Vector<Sql> numbers;
        for (std::size_t i = role; i < touched_.size(); i += roles_.size()) {
            numbers.emplace_back(touched_[i]);
        }
        arrays.push_back(Sql("'{") + join(numbers, ",") + "}'::bigint[]");
    }
    return {sql("SELECT *, timestamptz '-infinity' FROM unnest({arrays})", {{"arrays", join(arrays)}})};
}

// A sum of floats depends on their order.
Sql Summary::rows_of_key() const {
    Sql sums;
    for (std::size_t i = roles_.size(); i < layout.columns.size(); ++i) {
        const Field& measure = layout.columns[i].field;
        const bool is_float = measure.type.type == FLOAT4OID || measure.type.type == FLOAT8OID;
        sums += sql(is_float ? ", sum({value} ORDER BY {value})" : ", sum({value})",
                    {{"value", column_of("d", measure.name)}});
    }
    const Strings roles = layout.names(layout.key);
    const auto same = [](const String& role) { return column_of("d", role) + " = " + column_of("k", role); };
    return sql("SELECT {keys} {sums} FROM {detail} d WHERE {same_keys} HAVING count(*) > 0",
               {{"keys", column_list(roles, "k")},
                {"sums", sums},
                {"detail", pg::name_of(table_of(model_, detail_.role))},
                {"same_keys", join_each(roles, same, " AND ")}});
}

} // namespace cdc::model
