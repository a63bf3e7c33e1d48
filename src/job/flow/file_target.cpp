#include "job/flow/file_target.hpp"

#include "job/file/cells.hpp"
#include "job/file/header.hpp"
#include "job/flow/input.hpp"
#include "job/context/options.hpp"
#include "job/file/staged_file.hpp"
#include "job/context/variables.hpp"
#include "pg/compat.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "utils/tuplestore.h"
}

namespace cdc::job {
namespace {

// Without a file_format, the query's columns are written as they are.
struct Output {
    Output(const Flow& flow, const pg::Select& query)
        : format(format_for(flow, query)),
          mapping(flow, query, format.columns,
                  flow.file_format ? text("file format \"{}\"", *flow.file_format) : "the file") {
        if (!pg::acts_for(ROLE_PG_WRITE_SERVER_FILES)) {
            pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to write a file on the server",
                     {.detail = "As for COPY, it takes the privileges of the role pg_write_server_files."});
        }
        if (format.quote.empty()) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a file format without a quote can only be read");
        }
        if (format.skip_footer > 0) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, "a file format with skip_footer can only be read",
                     {.detail = "A flow writes no footer, so reading the file would lose its last rows."});
        }
        for (const pg::Column& column : format.columns) {
            const pg::Column* given = pg::find_column(mapping.to, column.name);
            if (given == nullptr) {
                pg::fail(ERRCODE_UNDEFINED_COLUMN,
                         text("the query does not give the file's column \"{}\"", column.name));
            }
            sources.push_back(static_cast<int>(given - mapping.to.data()));
        }
    }

    static Format format_for(const Flow& flow, const pg::Select& query) {
        if (flow.file_format) {
            return Format(get_named(*flow.file_format, catalog::kind::file_format));
        }
        Format plain;
        plain.columns = query.columns;
        return plain;
    }

    Format format;
    Mapping mapping;
    Vector<int> sources; // for each column of the file, the column of the input that fills it
};

struct Handover {
    const Output& output;
    const pg::RowStore& rows;
};

const Handover* handover = nullptr;

String expand_path(const String& pattern, FunctionRef<String(const String&)> value_of) {
    String path;
    StringView rest = pattern;
    for (std::size_t open = 0; (open = rest.find('{')) != StringView::npos;) {
        const std::size_t close = rest.find('}', open);
        if (close == StringView::npos || close == open + 1) {
            pg::fail(ERRCODE_INVALID_PARAMETER_VALUE, text("target_file \"{}\" has a brace that is {}", pattern,
                                                           close == StringView::npos ? "not closed" : "empty"));
        }
        path += rest.substr(0, open);
        path += value_of(rest.substr(open + 1, close - open - 1));
        rest.remove_prefix(close + 1);
    }
    path += rest;
    if (!is_absolute_path(path.c_str())) {
        pg::fail(ERRCODE_INVALID_NAME, text("target_file \"{}\" is not an absolute path", path));
    }
    return path;
}

void check_file_name(const String& path) {
    if (path.back() == '/') {
        pg::fail(ERRCODE_INVALID_NAME, text("target_file \"{}\" names a folder, not a file", path));
    }
    if (const String extension = foreign_extension(path); !extension.empty()) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 text("target_file \"{}\" is named {}, but a flow writes only delimited text", path, extension),
                 {.hint = "Name the file .csv, .tsv or .txt, and convert or compress it afterwards."});
    }
}

// A variable's value may come from data, so it must not lead out of the folder that the pattern names.
String path_value(const String& name, const String& today) {
    if (name == "date" && current_variables().find(name) == nullptr) {
        return today;
    }
    const std::optional<String> value = read_variable(name);
    if (!value || text("/{}/", *value).view().find("/../") != StringView::npos) {
        pg::fail(ERRCODE_INVALID_NAME,
                 text("variable \"{}\" cannot be part of a path: it {}", name, value ? "holds \"..\"" : "is NULL"));
    }
    return *value;
}

void require_same_header(const Format& format, const String& path) {
    LineReader lines(format, path);
    bool fits = false;
    const ErrorData* error = pg::attempt([&] { fits = Header(format, lines).is_exact(); });
    lines.close();
    if (!fits) {
        pg::fail(ERRCODE_BAD_COPY_FILE_FORMAT,
                 text("cannot append to file \"{}\": {}", path,
                      error == nullptr ? "its header has other columns" : error->message));
    }
}

void copy_out(const Handover& rows, const String& path, bool with_header, StepLog& log) {
    const Format& format = rows.output.format;
    Vector<Sql> fields;
    Vector<Sql> headers;
    for (const pg::Column& column : format.columns) {
        const Sql field = Identifier{Input::column_name(fields.size())};
        fields.push_back(field + " pg_catalog.text");
        headers.push_back(field + " AS " + Identifier{without_formula(format, column.name)});
    }
    const Sql statement = sql(R"(COPY (SELECT {headers} FROM cdc.staged_rows() AS ({fields})) TO {path}
    WITH (FORMAT csv, HEADER {header}, DELIMITER {delimiter}, QUOTE {quote}, ESCAPE {escape}, NULL {null},
          ENCODING {encoding}))",
                              {{"headers", join(headers)},
                               {"fields", join(fields)},
                               {"path", Literal{path}},
                               {"header", with_header ? Sql("true") : Sql("false")},
                               {"delimiter", Literal{format.delimiter}},
                               {"quote", Literal{format.quote}},
                               {"escape", Literal{format.escape.value_or(format.quote)}},
                               {"null", Literal{format.null_string}},
                               {"encoding", Literal{format.copy_encoding()}}});
    log.trace(statement, {}, false);
    const pg::LocalSettings settings;
    settings.set("DateStyle", "ISO");
    settings.set("IntervalStyle", "postgres");
    settings.set("extra_float_digits", "1");
    pg::with_value(handover, &rows, [&] { log.counts.inserted = static_cast<int64>(pg::execute(statement)); });
}

} // namespace

void check_file_target(const Flow& flow, const pg::Select& query) {
    const Output checked(flow, query);
    expand_path(flow.target_file, [](const String&) { return String("/"); });
    check_file_name(flow.target_file);
}

void stage_file(const Flow& flow, const pg::Select& query, StepLog& log, const String& today, String& path) {
    const Output output(flow, query);
    const String named = expand_path(flow.target_file, [&](const String& name) { return path_value(name, today); });
    check_file_name(named);
    path = claim_file(named);
    const StagedFile staged(log.job(), path, flow.mode == Flow::Mode::append);
    if (staged.appends() && output.format.header) {
        require_same_header(output.format, path);
    }
    Input input(flow, output.mapping);
    input.fill(query, log);
    staged.write(output.format, [&](const String& to) {
        copy_out({output, input.rows()}, to, output.format.header && !staged.appends(), log);
    });
    log.note(text("writes file \"{}\"", path));
}

Datum give_staged_rows(const pg::Call& call) {
    const Handover* given = std::exchange(handover, nullptr);
    InitMaterializedSRF(call.info(), MAT_SRF_USE_EXPECTED_DESC);
    const auto* result = reinterpret_cast<ReturnSetInfo*>(call.info()->resultinfo);
    const Vector<pg::Column> fields = pg::columns_of(result->setDesc);
    if (given == nullptr || fields.size() != given->output.sources.size() ||
        std::any_of(fields.begin(), fields.end(), [](const pg::Column& field) { return field.type.type != TEXTOID; })) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED, "cdc.staged_rows() can only be called by a flow");
    }
    const Output& output = given->output;
    Vector<Cell> cells;
    for (const pg::Column& column : output.format.columns) {
        cells.emplace_back(output.format, column);
    }
    Vector<Datum> values(cells.size());
    Vector<bool> nulls(cells.size());
    const pg::Scratch per_row;
    given->rows.rewind();
    for (TupleTableSlot* slot = nullptr; (slot = given->rows.next()) != nullptr; per_row.reset()) {
        const pg::InContext scope(per_row);
        const pg::Row row(slot);
        for (std::size_t i = 0; i < cells.size(); ++i) {
            nulls[i] = row.is_null(output.sources[i]);
            values[i] = nulls[i] ? 0 : pg::Value(cells[i].write(row.datum(output.sources[i]))).datum;
        }
        tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
    }
    return Datum{};
}

} // namespace cdc::job
