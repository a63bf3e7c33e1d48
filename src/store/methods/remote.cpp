// capture => 'remote': changes are pulled from another database that captures the table.
#include "pg/error.hpp"
#include "store/import/remote_load.hpp"
#include "store/remote/pull.hpp"
#include "store/remote/remote_feed.hpp"

namespace cdc::store {
namespace {

class RemoteMethod final : public CaptureMethod {
public:
    constexpr RemoteMethod() : CaptureMethod("remote", ChangeOrigin::elsewhere) {}

    void check_source(Oid source, Oid /*table*/) const override {
        if (get_rel_relkind(source) != RELKIND_FOREIGN_TABLE) {
            pg::fail(ERRCODE_WRONG_OBJECT_TYPE,
                     text("cannot capture {}: it is not a foreign table", pg::display_name(source)),
                     {.hint = "capture => 'remote' takes a postgres_fdw table."});
        }
    }

    Strings default_key(Oid source) const override { return remote_key(source); }

    void create_tables(const catalog::Instance& instance, NameForPart name_for) const override {
        create_remote_tables(instance, name_for);
    }

    int64 load(const catalog::Instance& instance, Lsn lsn, pg::TableWriter::Inserts /*inserts*/) const override {
        return load_remote(instance, lsn);
    }

    bool fetch(const catalog::Instance& instance, bool /*compare*/, bool /*insist*/) const override {
        pull(instance);
        return false;
    }

    std::optional<Delay> delay(ObjectId instance) const override { return remote_delay(instance); }
};

const RemoteMethod remote_method;
const MethodRegistration remote_registration(remote_method);

} // namespace
} // namespace cdc::store
