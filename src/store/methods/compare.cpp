// capture => 'compare': the source is compared with the store on its task's schedule.
#include "store/health/health.hpp"
#include "store/load/load.hpp"

namespace cdc::store {
namespace {

// The share of rows that a comparison may delete unasked. More looks like a reload that is half done.
constexpr double max_deleted_unasked = 0.5;

class CompareMethod final : public CaptureMethod {
public:
    constexpr CompareMethod() : CaptureMethod("compare", ChangeOrigin::comparisons) {}

    int64 load(const catalog::Instance& instance, Lsn lsn, pg::TableWriter::Inserts inserts) const override {
        return load_source(instance, lsn, inserts);
    }

    bool fetch(const catalog::Instance& instance, bool compare, bool insist) const override {
        if (compare || catalog::is_stale(instance.id, pg::LatestSnapshot())) {
            repair(instance, max_deleted_unasked, insist);
        }
        return false;
    }
};

const CompareMethod compare_method;
const MethodRegistration compare_registration(compare_method);

} // namespace
} // namespace cdc::store
