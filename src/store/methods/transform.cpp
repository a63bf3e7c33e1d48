// The method of a transform's store, which the transform writes itself: see store/derived/derived_store.hpp.
#include "catalog/dependencies.hpp"
#include "store/schema/method.hpp"

namespace cdc::store {
namespace {

class TransformMethod final : public CaptureMethod {
public:
    constexpr TransformMethod() : CaptureMethod(catalog::transform_capture, ChangeOrigin::computed) {}

    bool has_local_times(ObjectId instance) const override {
        check_stack_depth();
        const std::optional<catalog::Object> transform = catalog::find_object(catalog::transform_of(instance));
        return transform && std::ranges::all_of(catalog::tables_behind(*transform),
                                                [](ObjectId table) { return store::has_local_times(table); });
    }

    bool follows_ddl(const catalog::Instance& /*instance*/) const override { return false; }

    int64 load(const catalog::Instance& /*instance*/, Lsn /*lsn*/,
               pg::TableWriter::Inserts /*inserts*/) const override {
        elog(ERROR, "only its transform fills a derived store");
    }

    bool fetch(const catalog::Instance& /*instance*/, bool /*compare*/, bool /*insist*/) const override {
        return false;
    }
};

const TransformMethod transform_method;
const MethodRegistration transform_registration(transform_method);

} // namespace
} // namespace cdc::store
