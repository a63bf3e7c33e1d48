// A sink's transactions in the target, and the three tables in which the target keeps track of its origins.
//
// cdc_sink_positions is for users. cdc_sink_writers has each sink's WriterState, and cdc_sink_tables each Layout.
#pragma once

#include "sink/source/definition.hpp"
#include "sink/target/connection.hpp"
#include "sink/target/layout.hpp"

namespace cdc::sink {

// The database that writes under an origin.
struct Identity {
    String system; // which a copy of the server's files shares
    int64 timeline = 0;
    int64 database = 0;
    String address;

    friend bool operator==(const Identity&, const Identity&) = default;

    static void fields(auto& self, const auto& field) {
        field("system", self.system);
        field("timeline", self.timeline);
        field("database", self.database);
        field("address", self.address);
    }
};

// A copy of all rows of a source that is under way.
struct Copy {
    bool has_begun = false;
    Strings last_key = {};   // the keys up to this one are done; a part is its text after "=", or empty for NULL
    bool replaces = false;   // the target may have rows of the other keys
    bool is_at_once = false; // it must not go in pieces
    bool is_partial = false; // the target lacks rows or values until it ends

    static void fields(auto& self, const auto& field) {
        field("has_begun", self.has_begun);
        field("last_key", self.last_key);
        field("replaces", self.replaces);
        field("is_at_once", self.is_at_once);
        field("is_partial", self.is_partial);
    }
};

struct WriterState {
    Identity identity;
    int64 started_at = 0; // when its server did
    int64 written_at = 0; // by that server's clock

    int64 token = 0;    // of the last shipment
    int64 based_on = 0; // the token that the writer had then; 0 if it shipped work that it had yet to commit
    Lsn lsn = no_lsn;
    Map<String, Copy> copies; // by table

    static void fields(auto& self, const auto& field) {
        field("identity", self.identity);
        field("started_at", self.started_at);
        field("written_at", self.written_at);
        field("token", self.token);
        field("based_on", self.based_on);
        field("lsn", self.lsn);
        field("copies", self.copies);
    }
};

struct SeenWriter {
    WriterState state;
    int64 silence; // since it last wrote, in microseconds of the target's clock
};

// Makes this database print values as the target's transactions read them.
void pin_shipping_formats(const pg::LocalSettings& local);

class Session {
public:
    // Shipments of different origins run side by side. Whoever alters tables excludes them all.
    enum class Purpose { read, ship, alter };

    Session(Connection& connection, const Definition& definition, String sink)
        : connection_(connection), definition_(definition), sink_(std::move(sink)) {}

    // Returns false, outside a transaction, if the target has yet to be set up by one for altering.
    bool begin(Purpose purpose);
    void commit() { connection_.execute("COMMIT"); }
    void roll_back() { connection_.execute("ROLLBACK"); }

    bool is_on_citus() const { return is_on_citus_; }

    // Under the definition's origin.
    std::optional<SeenWriter> read_writer(const String& sink);
    void write_writer(const WriterState& state);
    void remove_writer(const String& sink);

    // Both are NULL while the origin's tables are partial.
    void write_position(std::optional<Lsn> lsn, std::optional<TimestampTz> complete_until);

    // Of the definition's sources. One whose tables the target lacks is empty.
    Map<String, Layout> read_layouts();
    void write_layout(const String& name, const Layout& layout);

private:
    Sql table(const char* name) const { return QualifiedName{definition_.target_schema, name}; }
    Sql is_own(const String& sink) const;
    void lock(const Sql& function, const String& what);
    void set_up();
    void create_table(const char* name, const Sql& columns, const char* comment);
    void await_prepared_shipment();

    Connection& connection_;
    const Definition& definition_;
    String sink_;
    bool is_on_citus_ = false;
};

} // namespace cdc::sink
