#include "sink/source/definition.hpp"

#include <charconv>

#include "catalog/dependencies.hpp"
#include "catalog/instance.hpp"

namespace cdc::sink {
namespace {

// The options on a source end with its id. A store's column is kept by its ordinal, which a renaming doesn't change.
constexpr StringView table_option = "table ";
constexpr StringView column_option = "distribute_by ";
constexpr StringView ordinal_option = "distribute_by_ordinal ";

String option_on(ObjectId source, StringView option) {
    return text("{}{}", option, source);
}

int32 number_in(StringView digits) {
    int32 number = 0;
    std::from_chars(digits.begin(), digits.end(), number);
    return number;
}

Map<ObjectId, String> declared_tables(const catalog::Object& sink) {
    Map<ObjectId, String> tables;
    for (const auto& [option, value] : sink.options.all()) {
        if (option.view().starts_with(table_option)) {
            tables.emplace(number_in(option.view().substr(table_option.size())), value);
        }
    }
    return tables;
}

String distribution_column(const catalog::Options& options, ObjectId source) {
    if (const String option = option_on(source, ordinal_option); options.has(option)) {
        const Vector<pg::Row> rows =
            catalog::query("SELECT name FROM cdc.columns WHERE object_id = $1 AND ordinal = $2",
                           {source, number_in(options.text(option))});
        return rows.empty() ? String() : rows.front().get<String>(0);
    }
    return options.text(option_on(source, column_option));
}

} // namespace

Definition Definition::of(const catalog::Object& sink) {
    const catalog::Options& options = sink.options;
    Definition definition{options.text("server"), options.text("target_schema"), options.text("origin"), {}};
    for (const auto& [id, table] : declared_tables(sink)) {
        if (catalog::reads(sink.id, id)) {
            definition.sources.push_back({id, table, distribution_column(options, id)});
        }
    }
    return definition;
}

catalog::Options Definition::to_options() const {
    catalog::Options options;
    options.set("server", server);
    options.set("target_schema", target_schema);
    options.set("origin", origin);
    for (const SourceEntry& source : sources) {
        options.set(option_on(source.id, table_option), source.table);
        if (source.distribute_by.empty()) {
            continue;
        }
        const std::optional<catalog::Instance> store = catalog::find_instance(source.id);
        if (const catalog::StoredColumn* column = store ? store->find_column(source.distribute_by) : nullptr) {
            options.set(option_on(source.id, ordinal_option), int32{column->ordinal});
        } else {
            options.set(option_on(source.id, column_option), source.distribute_by);
        }
    }
    return options;
}

Strings lost_sources(const catalog::Object& sink) {
    Strings lost;
    for (const auto& [id, table] : declared_tables(sink)) {
        if (!catalog::reads(sink.id, id)) {
            lost.push_back(table);
        }
    }
    return lost;
}

} // namespace cdc::sink
