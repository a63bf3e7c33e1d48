#include "store/schema/stored_versions.hpp"

#include "generated/generate.hpp"
#include "store/schema/shared_values.hpp"

namespace cdc::store {
namespace {

bool has_attribute(Oid table, const char* name) {
    return get_attnum(table, name) != InvalidAttrNumber;
}

Sql key_hash_of(const catalog::Instance& instance) {
    const auto as_text = [](const String& name) { return Sql("cdc.key_text(") + Identifier{name} + ")"; };
    return Sql("cdc.key_hash(") + join_each(instance.key_names(), as_text, R"( || E'\b' || )") + ")";
}

} // namespace

Sql stored_header(const catalog::Instance& instance, Oid table, Header header) {
    if (header == Header::key_hash) {
        return key_hash_of(instance);
    }
    if (header == Header::actor) {
        return "NULLIF(hdr__actor, '')";
    }
    Sql column = Identifier{column_name(header)};
    const auto* offset = std::ranges::find(offset_headers, header, &OffsetHeader::header);
    if (offset == offset_headers.end() || !has_attribute(table, offsets_column)) {
        return column;
    }
    Sql computed = sql("cdc.{function}({base}, hdr__offsets, {place})",
                       {{"function", header == Header::lsn ? Sql("stored_lsn") : Sql("stored_time")},
                        {"base", Identifier{column_name(offset->base)}},
                        {"place", offset - offset_headers.begin()}});
    return has_attribute(table, column_name(header)) ? Sql("coalesce(") + computed + ", " + column + ")" : computed;
}

Sql closed_versions(const catalog::Instance& instance) {
    const Vector<SharedColumn> shared = shared_columns(instance);
    if (shared.empty()) {
        return pg::name_of(instance.prior_table);
    }
    Vector<Sql> columns;
    for (const Header header : prior_headers()) {
        if (header != Header::key_hash && has_attribute(instance.prior_table, column_name(header))) {
            columns.emplace_back(Identifier{column_name(header)});
        }
    }
    if (has_attribute(instance.prior_table, offsets_column)) {
        columns.emplace_back(Identifier{offsets_column});
    }
    for (const catalog::StoredColumn& column : instance.columns) {
        const Sql name = Identifier{column.name};
        const auto runs = std::ranges::find(shared, column.ordinal - 1, &SharedColumn::index);
        columns.push_back(runs == shared.end()
                              ? name
                              : Sql("coalesce(") + name + ", " + value_in_run(instance, *runs) + ") AS " + name);
    }
    return sql("(SELECT {columns} FROM {prior} p) closed",
               {{"columns", join(columns)}, {"prior", pg::name_of(instance.prior_table)}});
}

void add_offsets_column(const catalog::Instance& instance) {
    for (const Oid table : {instance.current_table, instance.prior_table}) {
        if (table != InvalidOid && !has_attribute(table, offsets_column)) {
            generated::run_as_owner(table, Sql("ALTER TABLE ") + pg::name_of(table) + " ADD hdr__offsets bytea");
        }
    }
}

} // namespace cdc::store
