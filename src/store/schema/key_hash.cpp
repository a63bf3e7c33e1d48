#include "store/schema/key_hash.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"

extern "C" {
#include "common/cryptohash.h"
#include "common/sha1.h"
#include "mb/pg_wchar.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/resowner.h"
}

namespace cdc::store {
namespace {

// The variables behind LocalSettings::pin_formats(), which would take ten times as long as printing a key.
struct Formats {
    int date_style = USE_ISO_DATES;
    int date_order = DATEORDER_YMD;
    int interval_style = INTSTYLE_POSTGRES;
    int float_digits = 1;
    int bytes = BYTEA_OUTPUT_HEX;
    pg_tz* zone = nullptr;

    void swap_with_session() {
        std::swap(date_style, DateStyle);
        std::swap(date_order, DateOrder);
        std::swap(interval_style, IntervalStyle);
        std::swap(float_digits, extra_float_digits);
        std::swap(bytes, bytea_output);
        std::swap(zone, session_timezone);
    }
};

// One context serves the whole process, so it belongs to no transaction.
pg_cryptohash_ctx* sha1_context() {
    static pg_cryptohash_ctx* context = nullptr;
    if (context == nullptr) {
        const pg::InContext scope(TopMemoryContext);
        pg::with_value(CurrentResourceOwner, ResourceOwnerCreate(nullptr, "pg_cdc key hashes"),
                       [] { context = pg_cryptohash_create(PG_SHA1); });
    }
    return context;
}

} // namespace

KeyPrinter::KeyPrinter(Oid type)
    : names_objects_(contains(std::array<Oid, 9>{REGCLASSOID, REGTYPEOID, REGPROCOID, REGPROCEDUREOID, REGOPEROID,
                                                 REGOPERATOROID, REGCOLLATIONOID, REGCONFIGOID, REGDICTIONARYOID},
                              getBaseType(type))) {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type, &output, &is_varlena);
    fmgr_info(output, &output_);
}

const char* KeyPrinter::print(Datum value) {
    std::optional<pg::LocalSettings> settings;
    if (names_objects_) {
        settings.emplace().set("search_path", "pg_catalog, pg_temp");
    }
    static pg_tz* const utc = pg_tzset_offset(0);
    Formats formats{.zone = utc};
    const char* printed = nullptr;
    formats.swap_with_session();
    ErrorData* error = pg::catch_error([&] { printed = OutputFunctionCall(&output_, value); });
    formats.swap_with_session();
    if (error != nullptr) {
        ReThrowError(error);
    }
    return printed;
}

Datum hash_key_text(StringView key) {
    const bool needs_conversion = GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
    const char* converted =
        needs_conversion ? pg_server_to_any(key.data(), static_cast<int>(key.size()), PG_UTF8) : key.data();
    const StringView bytes = converted == key.data() ? key : converted;
    const Datum hash = pg::zeroed_bytea(SHA1_DIGEST_LENGTH);
    pg_cryptohash_ctx* context = sha1_context();
    if (pg_cryptohash_init(context) < 0 ||
        pg_cryptohash_update(context, reinterpret_cast<const uint8*>(bytes.data()), bytes.size()) < 0 ||
        pg_cryptohash_final(context, pg::bytes_of(hash).data(), SHA1_DIGEST_LENGTH) < 0) {
        elog(ERROR, "could not compute SHA-1: %s", pg_cryptohash_error(context));
    }
    return hash;
}

KeyHasher::KeyHasher(const catalog::Instance& instance) : indexes_(instance.key_indexes()) {
    for (const int i : indexes_) {
        printers_.emplace_back(instance.columns[i].type.type);
    }
}

Datum KeyHasher::hash(const capture::Image& image) {
    text_.clear();
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
        text_ += i == 0 ? "" : "\b";
        text_ += image.nulls[indexes_[i]] ? "" : printers_[i].print(image.values[indexes_[i]]);
    }
    return hash_key_text(text_);
}

} // namespace cdc::store
