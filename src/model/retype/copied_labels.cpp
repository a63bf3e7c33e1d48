#include "model/retype/copied_labels.hpp"

#include "model/engine/journal_writer.hpp"
#include "model/input/origin.hpp"
#include "model/kind/kinds.hpp"
#include "model/retype/copies.hpp"
#include "model/retype/retyping.hpp"

namespace cdc::model {

void rename_copied_label(const catalog::Object& model, const Definition& definition, Oid type, const String& old_label,
                         const String& new_label) {
    Strings names;
    for (const Reading& reading : definition.inputs.front().tables) {
        const std::optional<catalog::Object> source = catalog::find_object(reading.source);
        for (const pg::Column& column : source ? origin_of(*source).columns : Vector<pg::Column>()) {
            for (const Copy& copy :
                 column.type.type == type ? copies_in(definition, reading, column.name) : Vector<Copy>()) {
                names.push_back(copy.name);
            }
        }
    }
    uint64 renamed = 0;
    for (const catalog::RelationUse& table : catalog::relations_of(model.id)) {
        if (get_rel_relkind(table.relation) != RELKIND_RELATION || table.role == journal_role) {
            continue;
        }
        for (const pg::Column& column : pg::columns_of(table.relation)) {
            const bool is_path = column.type.type == TEXTARRAYOID;
            if ((is_path || column.type.type == TEXTOID) && contains(names, column.name) &&
                keeps_column(model, table, column.name)) {
                const pg::RunAs owner(pg::owner_of(table.relation));
                renamed += pg::execute(
                    sql(is_path
                            ? "UPDATE ONLY {table} SET {name} = array_replace({name}, $1, $2) WHERE $1 = ANY ({name})"
                            : "UPDATE ONLY {table} SET {name} = $2 WHERE {name} = $1",
                        {{"table", pg::name_of(table.relation)}, {"name", Identifier{column.name}}}),
                    {old_label, new_label}, {.see = pg::See::latest});
            }
        }
    }
    // The journal has none of these rows, and a cube may have cells by that column.
    if (renamed > 0 && model.kind == fact_kind.name) {
        start_readers_over(model.id);
    }
}

} // namespace cdc::model
