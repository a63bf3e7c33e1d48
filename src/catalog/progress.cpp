#include "catalog/progress.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"

extern "C" {
#include "pgstat.h"
}

namespace cdc::catalog {
namespace {

struct Report {
    std::atomic<int> process;
    std::atomic<Oid> database;
    std::atomic<ObjectId> object;
    std::atomic<double> done;
};

// Work beyond this many pieces at once goes on unseen.
using Reports = std::array<Report, 32>;

Report* own_report = nullptr;
Progress* row_counter = nullptr;

Reports& reports() {
    static Reports* shared = nullptr;
    if (shared == nullptr) {
        shared = static_cast<Reports*>(pg::shared_memory("pg_cdc progress", sizeof(Reports)));
    }
    return *shared;
}

// Puts a comment with the percentage before this process's query in pg_stat_activity, or takes it away. It allocates
// nothing, since it may run during an abort.
void label_activity(std::optional<int> percent) {
    constexpr StringView opening = "/* pg_cdc: ";
    constexpr StringView closing = "% */ ";
    if (MyBEEntry == nullptr || MyBEEntry->st_state != STATE_RUNNING) {
        return;
    }
    const char* query = MyBEEntry->st_activity_raw;
    const StringView shown = query;
    if (const std::size_t end = shown.find(closing); shown.starts_with(opening) && end != StringView::npos) {
        query += end + closing.size();
    } else if (!percent) {
        return;
    }
    std::array<char, 8192> labelled{};
    if (percent) {
        snprintf(labelled.data(), labelled.size(), "%s%d%s", opening.data(), *percent, closing.data());
    }
    strlcat(labelled.data(), query, labelled.size());
    if (shown != labelled.data()) {
        const auto query_id = pgstat_get_my_query_id();
        pgstat_report_activity(STATE_RUNNING, labelled.data());
        pgstat_report_query_id(query_id, true);
    }
}

void withdraw() noexcept {
    if (own_report != nullptr) {
        label_activity(std::nullopt);
        own_report->object = 0;
        std::exchange(own_report, nullptr)->process = 0;
    }
}

// An error skips the destructor, so the end of the transaction withdraws the report too.
void claim_report() {
    static bool registered = false;
    if (!std::exchange(registered, true)) {
        RegisterXactCallback([](XactEvent, void*) { withdraw(); }, nullptr);
    }
    for (Report& report : reports()) {
        if (int nobody = 0; report.process.compare_exchange_strong(nobody, MyProcPid)) {
            own_report = &report;
            return;
        }
    }
}

} // namespace

Progress::Progress(ObjectId object, double expected_rows) : object_(object), expected_rows_(expected_rows) {}

Progress::~Progress() {
    withdraw();
}

void Progress::count_rows_in(FunctionRef<void()> body) {
    pg::with_value(row_counter, this, body);
}

void Progress::count_row() {
    if (row_counter != nullptr) {
        row_counter->step();
    }
}

void Progress::publish() const {
    show(static_cast<double>(rows_) / std::max(expected_rows_, 1.0));
}

void Progress::show(double done) const {
    constexpr double nearly_done = 0.99;
    if (own_report == nullptr) {
        claim_report();
    }
    if (own_report != nullptr) {
        own_report->database = MyDatabaseId;
        own_report->done = std::min(done, nearly_done);
        own_report->object = object_;
        label_activity(static_cast<int>(own_report->done * 100));
    }
}

std::optional<double> progress_of(ObjectId object) {
    for (const Report& report : reports()) {
        if (report.object == object && report.database == MyDatabaseId) {
            return report.done.load();
        }
    }
    return std::nullopt;
}

} // namespace cdc::catalog
