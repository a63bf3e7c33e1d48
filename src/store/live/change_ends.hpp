// When the changes of a selection end, if the next changes of their keys lie beyond it.
//
// Reading all later changes would cost what is retained, not what is asked for. Where every applied change has made a
// version, the store's indexes give the time of a key's next one. So only the later changes that are unapplied, or may
// have made no version, are read, and only those of the selection's keys are sorted.
#pragma once

#include "store/read/change_reader.hpp"

namespace cdc::store {

class ChangeEnds {
public:
    // It reads the selection's rows once, for their keys.
    ChangeEnds(const catalog::Instance& instance, const Selection& selection, const KeyFilter* filter);

    bool is_empty() const { return first_ > last_; }

    // What a reader must be given: a selection, and a filter of keys.
    const Selection& selection() const { return selection_; }
    bool may_want(const capture::Image& key) const { return keys_.may_have(key); }

    // When a change ends. `next` is the commit of the key's next change that the reader gives, if there is one.
    TimestampTz end_of(const Change& change, const Commit* next);

private:
    void note_keys(const KeyFilter* filter);
    void skip_versioned_changes();
    TimestampTz next_version(const capture::Image& key);

    const catalog::Instance& instance_;
    Selection selection_;
    KeyBitmap keys_;
    Lsn first_ = last_lsn;
    Lsn last_ = no_lsn;
    std::optional<CurrentRows> current_;
    std::optional<pg::IndexScan> prior_;
    int prior_from_ = 0;
    int prior_to_ = 0;
};

} // namespace cdc::store
