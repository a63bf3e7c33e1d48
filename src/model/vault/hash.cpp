#include "model/vault/hash.hpp"

#include "pg/error.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "common/cryptohash.h"
#include "common/md5.h"
#include "common/sha1.h"
#include "common/sha2.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "utils/formatting.h"
}

namespace cdc::model {
namespace {

struct Algorithm {
    const char* profile;
    pg_cryptohash_type type;
    std::size_t size;
};

// In the order of the profiles.
constexpr std::array<Algorithm, 3> algorithms{{{"native", PG_SHA1, SHA1_DIGEST_LENGTH},
                                               {"automatedv", PG_MD5, MD5_DIGEST_LENGTH},
                                               {"automatedv_sha256", PG_SHA256, PG_SHA256_DIGEST_LENGTH}}};

const Algorithm& algorithm_of(HashProfile profile) {
    return algorithms[static_cast<std::size_t>(profile)];
}

StringView characters_of(Cell part) {
    const auto bytes = pg::bytes_of(part.value);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

StringView in_utf8(StringView value) {
    if (GetDatabaseEncoding() == PG_SQL_ASCII) {
        return value;
    }
    const char* converted = pg_server_to_any(value.data(), static_cast<int>(value.size()), PG_UTF8);
    return converted == value.data() ? value : StringView(converted);
}

// `5:hello` for a value, `-` for NULL.
StringView native_encoding(Cells parts) {
    StringInfoData encoded;
    initStringInfo(&encoded);
    for (const Cell part : parts) {
        if (part.isnull) {
            appendStringInfoChar(&encoded, '-');
        } else {
            const StringView value = in_utf8(characters_of(part));
            std::array<char, 16> length{};
            appendBinaryStringInfo(&encoded, length.data(), pg_ltoa(static_cast<int32>(value.size()), length.data()));
            appendStringInfoChar(&encoded, ':');
            appendBinaryStringInfo(&encoded, value.data(), static_cast<int>(value.size()));
        }
    }
    return {encoded.data, static_cast<std::size_t>(encoded.len)};
}

// Nothing if every part is NULL or blank, unless `even_if_empty` is set.
std::optional<StringView> automatedv_encoding(Cells parts, bool even_if_empty) {
    Strings folded;
    for (const Cell part : parts) {
        StringView value = part.isnull ? StringView() : characters_of(part);
        value.remove_prefix(std::min(value.find_first_not_of(' '), value.size()));
        value = value.substr(0, value.find_last_not_of(' ') + 1);
        folded.emplace_back(value.empty() ? StringView("^^")
                                          : in_utf8(str_toupper(value.data(), value.size(), DEFAULT_COLLATION_OID)));
        even_if_empty = even_if_empty || !value.empty();
    }
    return even_if_empty ? std::optional<StringView>(pstrdup(join(folded, "||").c_str())) : std::nullopt;
}

Cell hash_of(Cells parts, HashProfile profile, bool even_if_empty) {
    const std::optional<StringView> encoded =
        profile == HashProfile::native ? native_encoding(parts) : automatedv_encoding(parts, even_if_empty);
    if (!encoded) {
        return {0, true};
    }
    const Cell digest = zero_hash(profile);
    pg_cryptohash_ctx* hash = pg_cryptohash_create(algorithm_of(profile).type);
    if (pg_cryptohash_init(hash) < 0 ||
        pg_cryptohash_update(hash, reinterpret_cast<const uint8*>(encoded->data()), encoded->size()) < 0 ||
        pg_cryptohash_final(hash, pg::bytes_of(digest.value).data(), algorithm_of(profile).size) < 0) {
        elog(ERROR, "could not compute a hash: %s", pg_cryptohash_error(hash));
    }
    pg_cryptohash_free(hash);
    return digest;
}

} // namespace

Strings hash_profile_names() {
    Strings names;
    for (const Algorithm& algorithm : algorithms) {
        names.emplace_back(algorithm.profile);
    }
    return names;
}

HashProfile hash_profile(StringView name) {
    const auto* found = std::ranges::find_if(algorithms, [&](const Algorithm& each) { return name == each.profile; });
    if (found == algorithms.end()) {
        pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
                 text("a hash profile must be '{}', not '{}'", join(hash_profile_names(), "' or '"), name));
    }
    return static_cast<HashProfile>(found - algorithms.begin());
}

Cell hash_key(Cells parts, HashProfile profile) {
    return hash_of(parts, profile, false);
}

Cell hashdiff(Cells parts, HashProfile profile) {
    return hash_of(parts, profile, true);
}

Cell zero_hash(HashProfile profile) {
    return {pg::zeroed_bytea(algorithm_of(profile).size), false};
}

TextCast::TextCast(Oid type) {
    Oid function = InvalidOid;
    const CoercionPathType path = find_coercion_pathway(TEXTOID, type, COERCION_EXPLICIT, &function);
    is_text_ = path == COERCION_PATH_RELABELTYPE;
    is_output_function_ = path != COERCION_PATH_FUNC || get_func_nargs(function) != 1;
    if (is_output_function_) {
        bool is_varlena = false;
        getTypeOutputInfo(type, &function, &is_varlena);
    }
    fmgr_info(function, &function_);
}

Cell TextCast::operator()(Cell value) {
    if (value.isnull || is_text_) {
        return value;
    }
    return {is_output_function_ ? pg::Value(OutputFunctionCall(&function_, value.value)).datum
                                : FunctionCall1Coll(&function_, DEFAULT_COLLATION_OID, value.value),
            false};
}

} // namespace cdc::model
