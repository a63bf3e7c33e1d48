#include "model/fact/summary.hpp"

namespace cdc::model {
namespace {

// Beyond this many keys, summing everything again is no dearer.
constexpr std::size_t max_touched_keys = 2000000;

// If the changes take more memory than this, the touched sums are computed again.
constexpr Size most_bytes_of_changes = Size{64} << 20U;

// A BEFORE row trigger may store another row than it was given.
bool has_before_row_trigger(Oid table) {
    const pg::OpenRelation relation(table, AccessShareLock);
    const TriggerDesc* triggers = relation->trigdesc;
    return triggers != nullptr &&
           (triggers->trig_insert_before_row || triggers->trig_update_before_row || triggers->trig_delete_before_row);
}

Oid type_of_sum(Oid type) {
    return type == INT2OID || type == INT4OID ? INT8OID : (type == INT8OID ? NUMERICOID : type);
}

} // namespace

Summary::Summary(const catalog::Object& model, const Layout& detail, Columns roles, const Columns& measures)
    : model_(model), detail_(detail), roles_(std::move(roles)), measures_(measures),
      checked_sums_(measures.size(), nullptr) {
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

// A pass that has failed is tried again, so what it has counted goes.
void Summary::expect_changes(const Extent& extent) {
    const auto is_exact = [&](std::size_t i) { return SumChange::is_exact_for(detail_.columns[i].field.type.type); };
    const bool can_follow = extent.changed_after && extent.forgets_in == 0 &&
                            std::ranges::all_of(measures_, is_exact) &&
                            !has_before_row_trigger(table_of(model_, detail_.role)) &&
                            !has_before_row_trigger(table_of(model_, layout.role));
    const pg::InContext keep(memory_);
    changes_ = can_follow ? pg::make<KeyCache<SumChange*>>(stored_key()) : nullptr;
}

void Summary::replace(const Rows& stored, const Rows& wanted) {
    const auto [gone, come] = std::ranges::mismatch(stored, wanted, [&](Cells a, Cells b) { return sums_alike(a, b); });
    std::for_each(gone, stored.end(), [&](Cells row) { count(row, false); });
    std::for_each(come, wanted.end(), [&](Cells row) { count(row, true); });
}

void Summary::count(Cells detail_row, bool is_added) {
    if (follows_changes() && MemoryContextMemAllocated(changes_->memory(), false) > most_bytes_of_changes) {
        MemoryContextDelete(std::exchange(changes_, nullptr)->memory());
    }
    if (!follows_changes()) {
        touch(detail_row);
        return;
    }
    const Cells key = make_cells(roles_.size());
    std::ranges::transform(roles_, key.begin(), [&](std::size_t role) { return detail_row[role]; });
    SumChange*& changes = (*changes_)[key];
    if (changes == nullptr) {
        changes = static_cast<SumChange*>(MemoryContextAlloc(changes_->memory(), measures_.size() * sizeof(SumChange)));
        std::uninitialized_default_construct_n(changes, measures_.size());
        touch(detail_row);
    }
    for (std::size_t i = 0; i < measures_.size(); ++i) {
        changes[i].count(detail_row[measures_[i]], detail_.columns[measures_[i]].field.type.type, is_added,
                         changes_->memory());
    }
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
        const pg::ColumnType& type = layout.columns[role].field.type;
        Vector<Sql> numbers;
        for (std::size_t i = role; i < touched_.size(); i += roles_.size()) {
            numbers.push_back(type.type == INT8OID ? Sql(touched_[i])
                                                   : Sql::trusted(pg::to_text(type.type, Int64GetDatum(touched_[i]))));
        }
        arrays.push_back(Sql("'{") + join(numbers, ",") + "}'::" + type.name() + "[]");
    }
    return {sql("SELECT *, timestamptz '-infinity' FROM unnest({arrays})", {{"arrays", join(arrays)}})};
}

// A sum of floats depends on their order. Where stored sums follow the changes, one row shows that they stay.
Sql Summary::rows_of_key() const {
    Sql sums;
    for (std::size_t i = roles_.size(); i < layout.columns.size(); ++i) {
        const Field& measure = layout.columns[i].field;
        const bool is_float = measure.type.type == FLOAT4OID || measure.type.type == FLOAT8OID;
        sums += sql(is_float ? ", sum({value} ORDER BY {value})" : ", sum({value})",
                    {{"value", column_of("d", measure.name)}});
    }
    const Strings roles = layout.names(layout.key);
    const auto same_in = [&](const char* alias) {
        const auto same = [&](const String& role) {
            return column_of(Sql::trusted(alias), role) + " = " + column_of("k", role);
        };
        return join_each(roles, same, " AND ");
    };
    const Sql limit = sql(follows_changes() ? "LIMIT (SELECT 1 FROM ONLY {table} s WHERE {same_keys})" : "",
                          {{"table", pg::name_of(table_of(model_, layout.role))}, {"same_keys", same_in("s")}});
    return sql("SELECT {keys} {sums} FROM (SELECT * FROM {detail} d WHERE {same_keys} {limit}) d HAVING count(*) > 0",
               {{"keys", column_list(roles, "k")},
                {"sums", sums},
                {"detail", pg::name_of(table_of(model_, detail_.role))},
                {"same_keys", same_in("d")},
                {"limit", limit}});
}

// The parameters are the keys, a scale, and the sum that holds if a value has that scale.
const pg::PreparedQuery& Summary::checked_sum(std::size_t measure) {
    if (checked_sums_[measure] == nullptr) {
        const pg::InContext keep(memory_);
        const Field& field = layout.columns[roles_.size() + measure].field;
        Vector<Oid> types;
        for (const Field& part : stored_key()) {
            types.push_back(part.type.type);
        }
        types.insert(types.end(), {INT4OID, field.type.type});
        const auto is_given = [&](std::size_t i) {
            return sql("{role} = ${n}", {{"role", Identifier{layout.name(i)}}, {"n", i + 1}});
        };
        const Sql query = sql(R"(
            SELECT CASE WHEN EXISTS (SELECT FROM {detail}
                                     WHERE ${scale} IS NOT NULL AND {same_keys} AND scale({value}::numeric) >= ${scale})
                        THEN ${sum} ELSE (SELECT sum({value}) FROM {detail} WHERE {same_keys}) END)",
                              {{"detail", pg::name_of(table_of(model_, detail_.role))},
                               {"same_keys", join_each(layout.key, is_given, " AND ")},
                               {"value", Identifier{field.name}},
                               {"scale", roles_.size() + 1},
                               {"sum", roles_.size() + 2}});
        checked_sums_[measure] = pg::make<pg::PreparedQuery>(query, types, pg::See::active);
    }
    return *checked_sums_[measure];
}

Cell Summary::new_sum(std::size_t measure, Cells key, Cell stored, const SumChange& change) {
    if (change.is_empty()) {
        return stored;
    }
    const Field& field = layout.columns[roles_.size() + measure].field;
    SumChange::Result result = change.applied_to(stored, field.type.type);
    if (!result.is_certain) {
        Vector<Cell> parameters(key.begin(), key.end());
        parameters.insert(parameters.end(), {result.scale_needed, result.sum});
        checked_sum(measure).run({parameters.data(), parameters.size()}, [&](const pg::Row& row) {
            result.sum = copy_cells({field}, row).front();
            return true;
        });
    }
    return result.sum;
}

Rows Summary::rows(Timeline& timeline, const Rows& stored, Vector<Skip>& skips) {
    Rows wanted = QueryTable::rows(timeline, stored, skips);
    if (!follows_changes() || stored.empty() || wanted.empty()) {
        return wanted;
    }
    const SumChange* changes = (*changes_)[timeline.key];
    for (std::size_t i = 0; i < measures_.size(); ++i) {
        const std::size_t column = roles_.size() + i;
        wanted.front()[column] =
            new_sum(i, timeline.key, stored.front()[column], changes == nullptr ? SumChange() : changes[i]);
    }
    return wanted;
}

} // namespace cdc::model
