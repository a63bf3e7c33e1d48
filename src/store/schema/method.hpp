// A way to capture a table: what `capture => '...'` chooses. Each has a file in store/methods/.
#pragma once

#include "catalog/instance.hpp"
#include "pg/writer.hpp"

namespace cdc::store {

// Where a method's changes come from.
enum class ChangeOrigin {
    writers,     // the source's own transactions record them as they write
    comparisons, // comparing the source with the store finds them, on a schedule
    elsewhere,   // they come with their own commit times from another history, so comparing must add none
    computed,    // a transform writes them, under the LSNs and times of its inputs' commits
};

// What is wrong with a table that may look well.
struct Defect {
    String reason;
    bool needs_user = false; // no comparison can mend it
    String hint = {};
};

// Why a table may lack changes that nothing counts as pending.
struct Delay {
    TimestampTz since;
    String reason;
};

using NameForPart = FunctionRef<QualifiedName(const char* part)>;

// The defaults suit a source that is only ever read.
class CaptureMethod {
public:
    constexpr CaptureMethod(const char* name, ChangeOrigin origin) : name_(name), origin_(origin) {}

    const char* name() const { return name_; }
    bool sees_writes() const { return origin_ == ChangeOrigin::writers; }
    bool compares_on_schedule() const { return origin_ == ChangeOrigin::comparisons; }
    bool can_compare() const { return sees_writes() || compares_on_schedule(); }
    bool is_for_users() const { return origin_ != ChangeOrigin::computed; }

    // Whether an instance's commit times are its LSNs, and not another server's times.
    virtual bool has_local_times(ObjectId /*instance*/) const { return origin_ != ChangeOrigin::elsewhere; }

    // Checking. `table` is the source or one of its partitions; the caller has locked it.
    virtual void check_source(Oid /*source*/, Oid /*table*/) const {}
    virtual Strings default_key(Oid source) const;

    // Refuses a key that the method can't rely on, were an index gone. Returns whether the key is deferrable.
    virtual bool check_key(Oid /*source*/, const Strings& /*key*/, const String& /*hint*/,
                           Oid /*without_index*/) const {
        return false;
    }

    // Attaching. The lock keeps out another call that enables the source, and whatever the first load would miss.
    virtual void lock_source(Oid source) const;
    virtual void create_tables(const catalog::Instance& /*instance*/, NameForPart /*name_for*/) const {}
    virtual void attach(const catalog::Instance& /*instance*/) const {}

    // Whether everything that attach() set up is at work; and whether enough is left for DDL to be followed.
    virtual bool is_attached(const catalog::Instance& /*instance*/) const { return true; }
    virtual bool follows_ddl(const catalog::Instance& /*instance*/) const { return true; }

    // Loading. Stores the first versions, and returns their number.
    virtual int64 load(const catalog::Instance& instance, Lsn lsn, pg::TableWriter::Inserts inserts) const = 0;

    // Fetching what no writer brings. `compare` says that a scheduled comparison is due, and `insist` that a user waits
    // for the result. Otherwise it may do a piece of the work, and returns whether another can follow now. The caller
    // holds the instance's lock.
    virtual bool fetch(const catalog::Instance& instance, bool compare, bool insist) const = 0;

    // These two only read catalogs, and lock nothing of the instance.
    virtual std::optional<Delay> delay(ObjectId /*instance*/) const { return std::nullopt; }
    virtual std::optional<Defect> find_defect(ObjectId /*instance*/, Oid /*source*/, Snapshot /*snapshot*/) const {
        return std::nullopt;
    }

    // Following DDL on `table`, the source or one of its partitions; and on the source's indexes.
    virtual void follow_table(const catalog::Instance& /*instance*/, Oid /*table*/) const {}
    virtual void follow_key(const catalog::Instance& /*instance*/) const {}

    // Detaching. The source may be gone.
    virtual void detach(const catalog::Instance& /*instance*/) const {}

protected:
    ~CaptureMethod() = default;

private:
    const char* name_;
    ChangeOrigin origin_;
};

// An error if no method has that name.
const CaptureMethod& method_named(StringView name);

// The same for a name that a user gives.
const CaptureMethod& method_for_users(StringView name);

inline const CaptureMethod& method_of(const catalog::Instance& instance) {
    return method_named(instance.capture);
}

// It locks nothing of the instance.
inline const CaptureMethod& method_of(ObjectId instance) {
    return method_named(catalog::instance_state(instance).capture);
}

inline bool has_local_times(ObjectId instance) {
    return method_of(instance).has_local_times(instance);
}

// A method's file has a static one of these, which makes the method known as the library is loaded.
class MethodRegistration {
public:
    explicit MethodRegistration(const CaptureMethod& method) noexcept;

private:
    friend const CaptureMethod& method_named(StringView name);
    friend const CaptureMethod& method_for_users(StringView name);

    const CaptureMethod& method_;
    const MethodRegistration* next_;
};

} // namespace cdc::store
