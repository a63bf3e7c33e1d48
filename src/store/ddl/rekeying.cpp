#include "store/ddl/rekeying.hpp"

#include "pg/error.hpp"
#include "store/ddl/retype.hpp"

namespace cdc::store {
namespace {

Vector<int> only_in_key_of(const catalog::Instance& one, const catalog::Instance& other) {
    Vector<int> indexes;
    for (const int i : one.key_indexes()) {
        if (other.columns[i].key_position == 0) {
            indexes.push_back(i);
        }
    }
    return indexes;
}

} // namespace

Rekeying::Rekeying(const catalog::Instance& instance, const Strings& key) : from(instance), to(instance) {
    for (catalog::StoredColumn& column : to.columns) {
        const auto found = std::find(key.begin(), key.end(), column.name);
        column.key_position = found == key.end() ? 0 : static_cast<int>(found - key.begin()) + 1;
    }
}

Vector<int> Rekeying::gained() const {
    return only_in_key_of(to, from);
}

Vector<int> Rekeying::lost() const {
    return only_in_key_of(from, to);
}

Vector<pg::Column> Rekeying::both_keys() const {
    Vector<pg::Column> columns = from.key();
    for (const int i : gained()) {
        columns.push_back(to.columns[i].column());
    }
    return columns;
}

Vector<pg::Column> Rekeying::common_key() const {
    Vector<pg::Column> columns;
    for (const int i : from.key_indexes()) {
        if (to.columns[i].key_position > 0) {
            columns.push_back(to.columns[i].column());
        }
    }
    return columns;
}

Vector<Oid> Rekeying::version_tables() const {
    return to.keeps_history() ? Vector<Oid>{to.current_table, to.prior_table} : Vector<Oid>{to.current_table};
}

void refuse_key(const catalog::Instance& instance, const Strings& key, int sqlstate, const String& reason,
                const String& detail) {
    pg::fail(
        sqlstate,
        text("cannot keep the history of {} by the key ({}): {}", pg::display_name(instance.source), join(key), reason),
        {.detail = detail, .hint = new_key_hint});
}

} // namespace cdc::store
