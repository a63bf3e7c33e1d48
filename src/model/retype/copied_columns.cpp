#include "model/retype/copied_columns.hpp"

#include "generated/row_marks.hpp"
#include "model/engine/journal_writer.hpp"
#include "model/retype/copies.hpp"
#include "model/retype/retyping.hpp"
#include "pg/callback.hpp"
#include "model/retype/retyped_tables.hpp"
#include "generated/generate.hpp"
#include "model/base/column_uses.hpp"

extern "C" {
#include "utils/array.h"
}

namespace cdc::model {
namespace {

using CopyFinder = FunctionRef<Vector<Copy>(const String& source_column)>;

std::optional<NullableDatum> convert_path(const pg::Conversion& conversion, Datum path) {
    const Oid type = conversion.type().base().type;
    ArrayBuildState* converted = initArrayResult(type, CurrentMemoryContext, false);
    ArrayIterator members = array_create_iterator(DatumGetArrayTypeP(path), 0, nullptr);
    for (NullableDatum member{}; array_iterate(members, &member.value, &member.isnull);) {
        const std::optional<NullableDatum> value = conversion(pg::Row(&member.value, &member.isnull));
        if (!value) {
            return std::nullopt;
        }
        accumArrayResult(converted, value->value, value->isnull, type, CurrentMemoryContext);
    }
    return NullableDatum{makeArrayResult(converted, CurrentMemoryContext), false};
}

// How the values of one column of a model's table are converted.
struct PlannedCopy {
    const pg::Conversion* conversion;
    Copy::Kind kind;
    const pg::Conversion* as_old_type; // for a column that is wider than its source's, since it has misfits too
    const pg::Conversion* as_new_type; // takes the values that the source could hold from now on
};

// What a statement can ask of a value. A misfit is ambiguous if it looks like a value of the new type.
enum class Check { value, fails, is_ambiguous };
constexpr int check_count = 3;

class ModelRewrite {
public:
    ModelRewrite(const catalog::Object& model, const Definition& definition, Oid source_owner, CopyFinder copies_of)
        : model_(model), definition_(definition), source_owner_(source_owner), copies_of_(copies_of) {}

    Unconverted run(const Retypings& retypings) {
        const auto answer = [&](int task, const pg::Row& row) { return convert(task, row); };
        pg::Callback callback(answer);
        callback.run([&] {
            for (const catalog::RelationUse& use : catalog::relations_of(model_.id)) {
                if (get_rel_relkind(use.relation) == RELKIND_RELATION && use.role != journal_role) {
                    for (const store::Retyping* retyping : retypings) {
                        plan_table(use, retyping->conversion, callback);
                    }
                }
            }
            if (!actions_.empty()) {
                retype_tables(model_, [&] { alter_tables(); });
            }
        });
        return left_;
    }

private:
    void alter_tables() const {
        for (const auto& [table, list] : actions_) {
            generated::note_rewrite(table);
            generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " " + join(list));
        }
    }

    // Ghosts, inferred members and a satellite's deletes have NULLs that are no values of the source.
    Sql has_source_values(const catalog::RelationUse& table, const Vector<pg::Column>& columns) const {
        const String time = definition_.state.table(table.role).time;
        const String is_deleted = definition_.housekeeping_name("is_deleted");
        Sql condition = time.empty() ? Sql("false") : Sql(Identifier{time}) + " > '1900-01-02'";
        if (model_.kind == "satellite" && pg::find_column(columns, is_deleted) != nullptr) {
            condition += Sql(" AND NOT ") + Identifier{is_deleted};
        }
        return condition;
    }

    // The conversion's inputs from a row of the table; nothing if the row lacks one.
    std::optional<Vector<pg::TypedSql>> inputs_for(const Copy& copy, const pg::Conversion& conversion,
                                                   const Vector<pg::Column>& columns) const {
        Vector<pg::TypedSql> inputs;
        for (const pg::Column& input : conversion.inputs()) {
            const Vector<Copy> copies = inputs.empty() ? Vector<Copy>{copy} : copies_of_(input.name);
            const Oid base = input.type.base().type;
            const Oid type = copy.kind == Copy::Kind::path ? get_array_type(base) : base;
            const auto fits = [&](const Copy& each) {
                const pg::Column* column = pg::find_column(columns, each.name);
                const bool is_of_its_row = each.kind == Copy::Kind::own || each.kind == Copy::Kind::joined;
                if (column == nullptr || !(is_of_its_row || conversion.inputs().size() == 1)) {
                    return false;
                }
                return (inputs.empty() && has_plain_misfits(each)) ||
                       (column->type.type == type && !definition_.state.kept_types.contains(each.name));
            };
            const auto found = std::find_if(copies.begin(), copies.end(), fits);
            if (found == copies.end()) {
                return std::nullopt;
            }
            inputs.push_back({Identifier{found->name}, pg::find_column(columns, found->name)->type.type});
        }
        return inputs;
    }

    bool has_plain_misfits(const Copy& copy) const {
        return copy.kind != Copy::Kind::path && contains(definition_.state.plain_misfits, copy.name);
    }

    static std::optional<NullableDatum> converted(const PlannedCopy& copy, const pg::Row& row) {
        if (copy.kind == Copy::Kind::path) {
            return convert_path(*copy.conversion, row.datum(0));
        }
        if (copy.as_old_type == nullptr) {
            return (*copy.conversion)(row);
        }
        const std::optional<NullableDatum> own = (*copy.as_old_type)(row);
        if (!own) {
            return std::nullopt;
        }
        const int count = static_cast<int>(copy.conversion->inputs().size());
        auto* values = static_cast<Datum*>(palloc(count * sizeof(Datum)));
        auto* nulls = static_cast<bool*>(palloc(count * sizeof(bool)));
        for (int i = 0; i < count; ++i) {
            values[i] = i == 0 ? own->value : row.datum(i);
            nulls[i] = row.is_null(i);
        }
        return (*copy.conversion)(pg::Row(values, nulls));
    }

    // Each copy has a task for each check. The last argument says whether to convert.
    NullableDatum convert(int task, const pg::Row& row) const {
        const PlannedCopy& copy = planned_[task / check_count];
        const auto check = static_cast<Check>(task % check_count);
        const std::optional<NullableDatum> value = row.get<bool>(static_cast<int>(copy.conversion->inputs().size()))
                                                       ? converted(copy, row)
                                                       : NullableDatum{0, true};
        if (check == Check::value) {
            return value.value_or(NullableDatum{0, true});
        }
        return {BoolGetDatum(!value && (check == Check::fails || (*copy.as_new_type)(row))), false};
    }

    // A model's text has the pinned formats.
    const pg::Conversion* reading_as(const pg::Column& column, const pg::ColumnType& type) const {
        const pg::LocalSettings settings;
        settings.pin_formats();
        return pg::make<pg::Conversion>(pg::Conversion::exact(column, type.base(), source_owner_));
    }

    void plan_table(const catalog::RelationUse& table, const pg::Conversion& conversion, pg::Callback& callback) {
        const Vector<pg::Column> columns = pg::columns_of(table.relation);
        for (const Copy& copy : copies_of_(conversion.inputs().front().name)) {
            const pg::Column* column = pg::find_column(columns, copy.name);
            if (column == nullptr || !keeps_column(model_, table, copy.name)) {
                continue;
            }
            std::optional<Vector<pg::TypedSql>> arguments = inputs_for(copy, conversion, columns);
            if (!arguments) {
                left_.columns.push_back(*column);
                left_.ambiguous.push_back(column->name);
                continue;
            }
            arguments->push_back({Sql("num_nulls(") + Identifier{copy.name} + ") = 0 OR " +
                                      (copy.kind == Copy::Kind::own ? has_source_values(table, columns) : Sql("false")),
                                  BOOLOID});
            planned_.push_back(
                {&conversion, copy.kind,
                 has_plain_misfits(copy) ? reading_as(*column, conversion.inputs().front().type) : nullptr, nullptr});
            plan_column(table.relation, *column, *arguments, callback);
        }
    }

    // For the last of the planned copies. Where a value doesn't convert, the column gets a type that holds it too.
    void plan_column(Oid table, const pg::Column& column, const Vector<pg::TypedSql>& arguments,
                     pg::Callback& callback) {
        const auto ask = [&](Check check, Oid type) {
            return callback.call(check_count * static_cast<int>(planned_.size() - 1) + static_cast<int>(check), type,
                                 arguments);
        };
        const bool is_path = planned_.back().kind == Copy::Kind::path;
        const Sql name = Identifier{column.name};
        pg::ColumnType type = planned_.back().conversion->type().base();
        if (is_path) {
            type = {get_array_type(type.type), -1, type.collation};
        }
        Sql value = ask(Check::value, type.type);
        if (const Sql fails = ask(Check::fails, BOOLOID); any_row(table, fails)) {
            left_.columns.push_back(column);
            if (is_path) {
                left_.ambiguous.push_back(column.name);
                return;
            }
            planned_.back().as_new_type = reading_as(column, type);
            if (any_row(table, ask(Check::is_ambiguous, BOOLOID))) {
                left_.ambiguous.push_back(column.name);
            }
            const pg::ColumnType both = pg::type_for_both(pg::lasting_type(column.type), type);
            value =
                sql("CASE WHEN {fails} THEN {old} ELSE {new} END", {{"fails", fails},
                                                                    {"old", pg::cast_plainly(name, column.type, both)},
                                                                    {"new", pg::cast_plainly(value, type, both)}});
            type = both;
        }
        actions_[table].push_back(sql("ALTER COLUMN {name} TYPE {type} USING {value}",
                                      {{"name", name}, {"type", type.declaration()}, {"value", value}}));
    }

    static bool any_row(Oid table, const Sql& condition) {
        const generated::Generating owner(pg::owner_of(table));
        return pg::execute(sql("SELECT FROM {table} WHERE {condition} LIMIT 1",
                               {{"table", pg::name_of(table)}, {"condition", condition}}),
                           {}, {.see = pg::See::latest}) > 0;
    }

    const catalog::Object& model_;
    const Definition& definition_;
    Oid source_owner_;
    CopyFinder copies_of_;
    Vector<PlannedCopy> planned_;
    Map<Oid, Vector<Sql>> actions_;
    Unconverted left_;
};

} // namespace

Unconverted convert_copies(const catalog::Object& model, const Definition& definition, const Reading& reading,
                           const Retypings& retypings) {
    const auto copies_of = [&](const String& column) { return copies_in(definition, reading, column); };
    return ModelRewrite(model, definition, catalog::owner_of(dependency(model, reading.source)), copies_of)
        .run(retypings);
}

// The provenance names such a column by the table, the way in which the model reads it, and the part of its key.
void convert_row_keys(const catalog::Object& model, const Definition& definition, const catalog::Instance& source,
                      const Retypings& retypings) {
    const TableState provenance = definition.state.table("provenance");
    const auto copies_of = [&](const String& column) {
        const catalog::StoredColumn* stored = source.find_column(column);
        Vector<Copy> copies;
        for (const String& name : provenance.columns) {
            if (stored != nullptr && name.view().starts_with(text("{}{}_", row_key_prefix, source.id).view()) &&
                name.view().ends_with(text("_{}", stored->key_position).view())) {
                copies.push_back({name, Copy::Kind::joined});
            }
        }
        return copies;
    };
    ModelRewrite(model, definition, source.owner(), copies_of).run(retypings);
}

} // namespace cdc::model
