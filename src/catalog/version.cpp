#include "catalog/version.hpp"

#include "catalog/access.hpp"

namespace cdc::catalog {
namespace {

// The default_version of pg_cdc.control.
constexpr const char* library_version = "0.2.0";

String extension_version() {
    const Vector<pg::Row> rows = query("SELECT extversion FROM pg_extension WHERE extname = 'pg_cdc'");
    return rows.empty() ? String(library_version) : rows.front().get<String>(0);
}

std::array<long, 3> numbers_of(const char* version) {
    std::array<long, 3> numbers{};
    for (long& number : numbers) {
        char* end = nullptr;
        number = std::strtol(version, &end, 10);
        version = *end == '.' ? end + 1 : end;
    }
    return numbers;
}

String both_versions() {
    return text("the library of pg_cdc is version {}, but the extension is version {}", library_version,
                extension_version());
}

const char* remedy(std::strong_ordering order) {
    return std::is_lt(order) ? "Run ALTER EXTENSION pg_cdc UPDATE."
                             : "Install the newer library and reconnect, or restart the server if it preloads pg_cdc.";
}

} // namespace

std::strong_ordering compare_with_library() {
    return numbers_of(extension_version().c_str()) <=> numbers_of(library_version);
}

String version_conflict() {
    const std::strong_ordering order = compare_with_library();
    return std::is_eq(order) ? String() : text("{}. {}", both_versions(), remedy(order));
}

void require_own_version() {
    if (const std::strong_ordering order = compare_with_library(); std::is_neq(order)) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, both_versions(),
                 {.detail = "Changes are still captured.", .hint = remedy(order)});
    }
}

} // namespace cdc::catalog
