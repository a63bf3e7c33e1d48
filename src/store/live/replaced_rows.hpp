// The rows of a current table that have a stand-in among the pending rows of the same query. A live view asks about
// each row that it scans, so the common path is inline.
#pragma once

#include "catalog/instance.hpp"

namespace cdc::store {

// Places in a table.
class RowSet {
public:
    RowSet() = default;
    explicit RowSet(std::span<const uint64> numbers) : rows_(numbers.begin(), numbers.end()) {}
    std::span<const uint64> numbers() const { return {rows_.data(), rows_.size()}; }

    void add(const ItemPointerData& row) { rows_.push_back(number_of(row)); }

    // Comes between the last add() and the first contains().
    void sort() { std::sort(rows_.begin(), rows_.end()); }

    // Quickest when asked in order.
    bool contains(const ItemPointerData& row) {
        const uint64 number = number_of(row);
        if (number <= below_ || number > next_) {
            seek(number);
        }
        return number == next_;
    }

private:
    static constexpr uint64 number_of(const ItemPointerData& row) {
        return (uint64{row.ip_blkid.bi_hi} << 32U) | (uint64{row.ip_blkid.bi_lo} << 16U) | row.ip_posid;
    }

    void seek(uint64 number);

    Vector<uint64> rows_;
    uint64 below_ = 0; // these two are neighbours in the list
    uint64 next_ = 0;
};

class SharedRows;

// A scan of a pending table.
class PendingScan {
public:
    virtual const catalog::Instance& instance() const = 0;

    // Whether it reads all its keys at once, and knows of no reason to refuse before it has read them.
    virtual bool can_publish() const = 0;

    // Has the scan publish the replaced rows to `shared` as soon as it knows them. Null stops the publishing.
    virtual void publish_to(SharedRows* shared) = 0;

    // Null while the scan reads key by key.
    virtual RowSet* replaced_rows() = 0;
    virtual bool replaces(const ItemPointerData& row) = 0;

protected:
    ~PendingScan() = default;
};

class ReplacedRows {
public:
    explicit ReplacedRows(RowSet* all = nullptr) : all_(all) {}

    // Asks only the pending scans of the query with this memory, whose rights the server has checked.
    static ReplacedRows* in_query(MemoryContext query, ObjectId instance);

    static ReplacedRows& of(FmgrInfo& call, ObjectId instance) {
        if (call.fn_extra == nullptr) {
            call.fn_extra = in_query(call.fn_mcxt, instance);
        }
        return *static_cast<ReplacedRows*>(call.fn_extra);
    }

    bool contains(const ItemPointerData& row) { return all_ != nullptr ? all_->contains(row) : ask_scans(row); }

private:
    bool ask_scans(const ItemPointerData& row);

    Vector<PendingScan*> scans_;
    RowSet* all_; // if one set has them all
};

} // namespace cdc::store
