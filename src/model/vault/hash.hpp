// The hashes of business keys and of attributes.
#pragma once

#include "model/base/cells.hpp"

namespace cdc::model {

enum class HashProfile {
    native,            // SHA-1 over each part's length and UTF-8 bytes
    automatedv,        // MD5, as that dbt package has it
    automatedv_sha256, // SHA-256 of the same text
};

// In the order of the profiles.
Strings hash_profile_names();

// Whether the profile hashes parts as AutomateDV does: trimmed, in upper case, and attributes by their names.
inline bool is_automatedv(HashProfile profile) {
    return profile != HashProfile::native;
}

// An error if no profile has the name.
HashProfile hash_profile(StringView name);

// Parts are text cells. An automatedv key that is all NULL has no hash.
Cell hash_key(Cells parts, HashProfile profile);
Cell hashdiff(Cells parts, HashProfile profile);

// The hash of a ghost row, which is all zeros.
Cell zero_hash(HashProfile profile);

// Turns values into text as a cast does.
class TextCast {
public:
    explicit TextCast(Oid type);
    Cell operator()(Cell value);

private:
    FmgrInfo function_{};
    bool is_output_function_ = false;
    bool is_text_ = false;
};

} // namespace cdc::model
