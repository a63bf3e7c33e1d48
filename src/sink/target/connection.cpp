#include "sink/target/connection.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "libpq-fe.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace cdc::sink {
namespace {

constexpr int64 longest_silence = 120 * USECS_PER_SEC;
constexpr int64 longest_idle = 10 * USECS_PER_SEC;
constexpr long milliseconds_to_delay = 50;

struct KeptLink {
    PGconn* link;
    uint64 fingerprint;
    TimestampTz since;
};

Map<ObjectId, KeptLink>& kept_links() {
    static Map<ObjectId, KeptLink>* links = nullptr;
    if (links == nullptr) {
        const pg::InContext lasting(TopMemoryContext);
        links = pg::make<Map<ObjectId, KeptLink>>();
    }
    return *links;
}

void close_link(PGconn* link) {
    PQfinish(link);
    ReleaseExternalFD();
}

TimestampTz deadline_of(Wait wait) {
    return wait == Wait::bounded ? GetCurrentTimestamp() + longest_silence : DT_NOEND;
}

// libpq goes on with advice in further lines.
String first_line(const char* message) {
    const StringView all(message);
    return all.substr(0, all.find('\n'));
}

String error_field(const PGresult* result, int field) {
    const char* value = PQresultErrorField(result, field);
    return value == nullptr ? "" : value;
}

bool is_error(const PGresult* result) {
    return PQresultStatus(result) == PGRES_FATAL_ERROR || PQresultStatus(result) == PGRES_BAD_RESPONSE;
}

} // namespace

void Connection::with(const ConnectOptions& options, const Use& use, FunctionRef<void(Connection&)> body) {
    Connection& connection = *new (palloc(sizeof(Connection))) Connection(options, use);
    connection.delay_at_ = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds_to_delay);
    ErrorData* error = pg::catch_error([&] {
        if (!connection.resume()) {
            connection.open();
        }
        body(connection);
        connection.finish(Wait::bounded);
        if (use.is_kept && PQtransactionStatus(connection.link_) == PQTRANS_IDLE) {
            kept_links()[use.sink] = {connection.link_, options.fingerprint(), GetCurrentTimestamp()};
            connection.link_ = nullptr;
        }
    });
    connection.close();
    if (error != nullptr) {
        ReThrowError(error);
    }
}

void Connection::close_idle() {
    Map<ObjectId, KeptLink>& links = kept_links();
    for (auto each = links.begin(); each != links.end();) {
        if (std::abs(GetCurrentTimestamp() - each->second.since) > longest_idle) {
            close_link(each->second.link);
            each = links.erase(each);
        } else {
            ++each;
        }
    }
}

// A target that has ended the connection meanwhile has left its last words and the end of the stream, which take a read
// each.
bool Connection::resume() {
    const auto place = kept_links().find(use_.sink);
    if (place == kept_links().end()) {
        return false;
    }
    const KeptLink kept = place->second;
    kept_links().erase(place);
    link_ = kept.link;
    bool is_usable = kept.fingerprint == options_.fingerprint();
    for (int reads = 0; reads < 2; ++reads) {
        is_usable = is_usable && PQconsumeInput(link_) != 0;
    }
    if (!is_usable) {
        close();
    }
    return is_usable;
}

void Connection::open() {
    Vector<const char*> keywords;
    Vector<const char*> values;
    for (const auto& [keyword, value] : options_.values) {
        keywords.push_back(keyword.c_str());
        values.push_back(value.c_str());
    }
    keywords.push_back(nullptr);
    values.push_back(nullptr);
    if (!AcquireExternalFD()) {
        pg::fail(ERRCODE_INSUFFICIENT_RESOURCES,
                 text("could not connect to server \"{}\": too many files are open", options_.server));
    }
    link_ = PQconnectStartParams(keywords.data(), values.data(), 0);
    if (link_ == nullptr) {
        ReleaseExternalFD();
        pg::fail(ERRCODE_OUT_OF_MEMORY, "out of memory");
    }
    PQsetNoticeProcessor(
        link_, [](void* /*state*/, const char* /*notice*/) {}, nullptr);
    const TimestampTz deadline = GetCurrentTimestamp() + options_.timeout();
    for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
         step = PQconnectPoll(link_)) {
        if (step == PGRES_POLLING_FAILED || PQstatus(link_) == CONNECTION_BAD) {
            pg::fail(
                ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION,
                text("could not connect to server \"{}\": {}", options_.server, first_line(PQerrorMessage(link_))));
        }
        await(step == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE, deadline);
    }
    if (options_.needs_password && PQconnectionUsedPassword(link_) == 0) {
        options_.refuse_without_password("that server does not ask for one");
    }
    require(PQsetnonblocking(link_, 1) == 0);
}

void Connection::close() {
    PQclear(std::exchange(result_, nullptr));
    if (link_ != nullptr) {
        close_link(std::exchange(link_, nullptr));
    }
}

void Connection::await(int events, TimestampTz deadline) {
    for (int happened = 0; (happened & events) == 0;) {
        const TimestampTz now = GetCurrentTimestamp();
        if (now >= deadline) {
            pg::fail(ERRCODE_CONNECTION_FAILURE, text("server \"{}\" does not answer", options_.server));
        }
        if (now >= delay_at_) {
            delay_at_ = DT_NOEND;
            use_.on_delay();
        }
        const long longest = delay_at_ == DT_NOEND ? 20 * milliseconds_to_delay : milliseconds_to_delay;
        happened = WaitLatchOrSocket(MyLatch, events | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, PQsocket(link_),
                                     longest, PG_WAIT_EXTENSION);
        if ((happened & WL_LATCH_SET) != 0) {
            ResetLatch(MyLatch);
        }
        CHECK_FOR_INTERRUPTS();
    }
}

void Connection::require(bool has_succeeded) const {
    if (!has_succeeded) {
        pg::fail(ERRCODE_CONNECTION_FAILURE,
                 text("lost the connection to server \"{}\": {}", options_.server, first_line(PQerrorMessage(link_))));
    }
}

// A cancel or a timeout in the target must not pass for one of this process.
void Connection::raise_result() const {
    const String state = error_field(result_, PG_DIAG_SQLSTATE);
    require(state.size() == 5);
    const bool is_interruption = state.view().starts_with("57") || state == "55P03";
    pg::fail(is_interruption ? ERRCODE_FDW_ERROR : MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4]),
             text("server \"{}\": {}", options_.server, error_field(result_, PG_DIAG_MESSAGE_PRIMARY)),
             {error_field(result_, PG_DIAG_MESSAGE_DETAIL), error_field(result_, PG_DIAG_MESSAGE_HINT)});
}

void Connection::flush() {
    for (int state = PQflush(link_); state != 0; state = PQflush(link_)) {
        require(state > 0);
        await(WL_SOCKET_READABLE | WL_SOCKET_WRITEABLE, deadline_of(Wait::bounded));
        require(PQconsumeInput(link_) != 0);
    }
}

PGresult* Connection::next_result(Wait wait) {
    PQclear(std::exchange(result_, nullptr));
    while (PQisBusy(link_) != 0) {
        await(WL_SOCKET_READABLE, deadline_of(wait));
        require(PQconsumeInput(link_) != 0);
    }
    return result_ = PQgetResult(link_);
}

int64 Connection::finish(Wait wait) {
    int64 rows = 0;
    while (next_result(wait) != nullptr) {
        if (is_error(result_)) {
            raise_result();
        }
        rows = std::strtoll(PQcmdTuples(result_), nullptr, 10);
    }
    return rows;
}

void Connection::start(const Sql& statements) {
    finish(Wait::bounded);
    require(PQsendQuery(link_, statements.c_str()) != 0);
    flush();
}

int64 Connection::execute(const Sql& statements, Wait wait) {
    start(statements);
    return finish(wait);
}

void Connection::for_each_row(const Sql& query, FieldVisitor visit, Wait wait) {
    finish(Wait::bounded);
    require(PQsendQuery(link_, query.c_str()) != 0 && PQsetSingleRowMode(link_) != 0);
    flush();
    Vector<const char*> fields;
    while (next_result(wait) != nullptr) {
        if (is_error(result_)) {
            raise_result();
        }
        if (PQresultStatus(result_) == PGRES_SINGLE_TUPLE) {
            fields.clear();
            for (int i = 0; i < PQnfields(result_); ++i) {
                fields.push_back(PQgetisnull(result_, 0, i) != 0 ? nullptr : PQgetvalue(result_, 0, i));
            }
            visit({fields.data(), fields.size()});
        }
    }
}

Vector<Strings> Connection::query(const Sql& query) {
    Vector<Strings> rows;
    for_each_row(query, [&](Fields fields) {
        Strings& row = rows.emplace_back();
        for (const char* field : fields) {
            row.emplace_back(field == nullptr ? "" : field);
        }
    });
    return rows;
}

bool Connection::attempt(const Sql& statement) {
    execute("SAVEPOINT attempt");
    start(statement);
    bool is_allowed = true;
    while (next_result(Wait::unbounded) != nullptr) {
        if (is_error(result_)) {
            if (!error_field(result_, PG_DIAG_SQLSTATE).view().starts_with("23")) {
                raise_result();
            }
            is_allowed = false;
        }
    }
    execute(is_allowed ? Sql("RELEASE attempt") : Sql("ROLLBACK TO attempt; RELEASE attempt"));
    return is_allowed;
}

void Connection::send(const Sql& statement, std::span<const StringInfoData> parameters) {
    Vector<const char*> values;
    Vector<int> lengths;
    for (const StringInfoData& parameter : parameters) {
        values.push_back(parameter.data);
        lengths.push_back(parameter.len);
    }
    const Vector<Oid> types(parameters.size(), TEXTARRAYOID);
    const Vector<int> binary(parameters.size(), 1);
    finish(Wait::bounded);
    require(PQsendQueryParams(link_, statement.c_str(), static_cast<int>(parameters.size()), types.data(),
                              values.data(), lengths.data(), binary.data(), 0) != 0);
    flush();
}

void Connection::begin_copy(const Sql& statement) {
    start(statement);
    if (PQresultStatus(next_result(Wait::bounded)) != PGRES_COPY_IN) {
        raise_result();
    }
}

// libpq goes on taking the rows of a COPY that has failed, so the target's error is raised after the last one.
void Connection::copy(StringView data) {
    require(PQputCopyData(link_, data.data(), static_cast<int>(data.size())) == 1);
    flush();
}

void Connection::end_copy() {
    require(PQputCopyEnd(link_, nullptr) == 1);
    flush();
}

} // namespace cdc::sink
