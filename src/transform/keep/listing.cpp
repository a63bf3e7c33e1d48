#include "transform/keep/listing.hpp"

namespace cdc::transform {

Listing::Listing(const ResultShape& shape) : shape_(shape), rows_(shape.columns) {}

void Listing::fill(const Sql& query) {
    const Sql order = join_each(shape_.key, [](int i) { return Sql(i + 1); });
    rows_.add_all("SELECT * FROM (" + query + ") q" + (order.empty() ? Sql() : " ORDER BY " + order),
                  {.see = pg::See::active});
}

void Listing::rewind() {
    rows_.rewind();
    ahead_ = rows_.next();
    advance();
}

void Listing::advance() {
    current_.reset();
    if (ahead_ == nullptr) {
        return;
    }
    per_key_.reset();
    const pg::InContext scope(per_key_);
    ListedKey listed{shape_.copy_key_of(pg::Row(ahead_)), shape_.copy_of(pg::Row(ahead_)), 0};
    do {
        ++listed.rows;
        ahead_ = rows_.next();
    } while (ahead_ != nullptr && shape_.has_key(pg::Row(ahead_), listed.key));
    current_ = listed;
}

void Listing::compare(Listing& left, Listing& right, FunctionRef<void(const ListedKey*, const ListedKey*)> visit) {
    left.rewind();
    right.rewind();
    const pg::Scratch per_visit;
    const pg::InContext scope(per_visit);
    while (left.current_ || right.current_) {
        const ListedKey* first = left.current_ ? &*left.current_ : nullptr;
        const ListedKey* second = right.current_ ? &*right.current_ : nullptr;
        const int order = first == nullptr    ? 1
                          : second == nullptr ? -1
                                              : left.shape_.compare_keys(first->key, second->key);
        visit(order <= 0 ? first : nullptr, order >= 0 ? second : nullptr);
        if (order <= 0) {
            left.advance();
        }
        if (order >= 0) {
            right.advance();
        }
        per_visit.reset();
    }
}

} // namespace cdc::transform
