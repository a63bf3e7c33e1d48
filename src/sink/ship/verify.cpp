#include "catalog/cursor.hpp"
#include "catalog/sink_marks.hpp"
#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "sink/ship/changes.hpp"
#include "sink/ship/claim.hpp"
#include "sink/ship/ship.hpp"
#include "sink/source/source.hpp"
#include "sink/target/evolution.hpp"

extern "C" {
#include "catalog/pg_collation.h"
}

namespace cdc::sink {
namespace {

using Report = FunctionRef<void(const String& key, const String& problem)>;

[[noreturn]] void refuse_to_compare(const catalog::Object& sink, const String& reason) {
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text("cannot verify {}: {}", sink.display(), reason),
             {.hint = "Ship it with cdc_apply, and try again."});
}

// Both sides give each row's key as text, the start of the version, and a digest.
class Comparison {
public:
    Comparison(ObjectId sink, const Link& link, Lsn position)
        : sink_(sink), link_(link), shape_(link.shape()), position_(position) {
        for (std::size_t index = 0; index < shape_.columns.size(); ++index) {
            local_names_.push_back(shape_.columns[index].local.name);
            target_names_.push_back(link.layout().column(link.shipped(index).place).name);
        }
    }

    void run(Report report) const {
        const pg::ColumnType text_type{TEXTOID, -1, DEFAULT_COLLATION_OID};
        pg::RowStore theirs(
            {{"key", text_type}, {"start", text_type}, {"digest", text_type}, {"may_be_lost", text_type}});
        const pg::Scratch per_row;
        link_.connection().for_each_row(
            join_each(
                parts(), [&](Part part) { return target_rows(part); }, " UNION ALL "),
            [&](Fields fields) {
                per_row.reset();
                const pg::InContext scope(per_row);
                theirs.add({fields[0], fields[1], fields[2], fields[3]});
            },
            Wait::unbounded);
        pg::RowStore marked(base_key(shape_));
        if (!shape_.store && !shape_.key.empty()) {
            add_marked_keys(sink_, shape_, false, marked);
        }
        const std::array more{marked.as_table("hdr__marked").rows};
        pg::QueryOptions options = theirs.as_table("hdr__theirs");
        options.see = pg::See::active;
        options.more_rows = more;
        const String key_names = join(key_of(local_names_));
        pg::for_each_row(differences(), {}, options, [&](const pg::Row& row) {
            const String what = shape_.store ? text("version from {}", row.get<String>(1)) : String("row");
            report(text("({})={}", key_names, row.get<String>(0)),
                   text(row.get<int64>(3) == 0   ? "the target's {} lacks its {}"
                        : row.get<int64>(2) == 0 ? "only the target's {} has its {}"
                        : row.get<int64>(3) > 1  ? "the target's {} has its {} more than once"
                                                 : "the target's {} has other values in its {}",
                        shape_.entry.table, what));
        });
    }

private:
    Vector<Part> parts() const {
        return shape_.keeps_history() ? Vector<Part>{Part::open, Part::closed} : Vector<Part>{Part::open};
    }

    Strings key_of(const Strings& names) const {
        Strings key;
        for (const std::size_t index : shape_.key) {
            key.push_back(names[index]);
        }
        return key;
    }

    Sql summary(Part part, const Strings& names) const {
        Strings compared = names;
        if (shape_.store) {
            compared.insert(compared.end(), {"hdr__operation", "hdr__lsn", "hdr__user", "hdr__actor"});
        }
        if (part == Part::closed) {
            compared.emplace_back("hdr__to_timestamp");
        }
        return sql("ROW({key})::text, {start}::text, encode(sha256(convert_to(ROW({values})::text, 'UTF8')), 'base64')",
                   {{"key", column_list(key_of(names))},
                    {"start", shape_.store ? Sql("hdr__from_timestamp") : Sql("''")},
                    {"values", column_list(compared)}});
    }

    Sql target_rows(Part part) const {
        const Sql may_be_lost = sql(R"(
            {end} <= {expired} OR hdr__operation IN ('D', 'd') AND hdr__from_timestamp <= {expired}
            OR hdr__from_timestamp <= {forgotten} OR hdr__from_timestamp < {began})",
                                    {{"end", part == Part::closed ? Sql("hdr__to_timestamp") : time_literal(DT_NOEND)},
                                     {"expired", time_literal(shape_.expired_through)},
                                     {"forgotten", time_literal(shape_.forgotten_through)},
                                     {"began", time_literal(shape_.history_began)}});
        return sql("SELECT {summary}, {may_be_lost} FROM {table} t WHERE {is_own}",
                   {{"summary", summary(part, target_names_)},
                    {"may_be_lost", shape_.store ? may_be_lost : Sql("false")},
                    {"table", link_.target_table(part)},
                    {"is_own", link_.is_own()}});
    }

    Sql differences() const {
        const auto local_rows = [&](Part part) {
            return sql("SELECT {summary}, NULL FROM (SELECT {columns} FROM {table}) v",
                       {{"summary", summary(part, local_names_)},
                        {"columns", link_.local_columns(part)},
                        {"table", link_.local_table(part)}});
        };
        const Lsn applied = shape_.store ? catalog::require_cursor(shape_.store->id, GetActiveSnapshot()).lsn : no_lsn;
        return sql(R"(
            SELECT * FROM (
                SELECT key, start, count(*) - count(may_be_lost), count(may_be_lost)
                FROM (SELECT * FROM hdr__theirs UNION ALL {ours}) r GROUP BY key, start
                HAVING (count(*) <> 2 OR count(may_be_lost) <> 1 OR min(digest) <> max(digest))
                   AND NOT (count(*) = 1 AND max(may_be_lost) IS NOT DISTINCT FROM 't')) d
            WHERE NOT EXISTS (SELECT FROM ({unshipped}) u WHERE ROW({key})::text = d.key) ORDER BY key, start)",
                   {{"ours", join_each(parts(), local_rows, " UNION ALL ")},
                    {"unshipped", shape_.store ? changed_keys(shape_, {position_, std::max(position_, applied)})
                                               : Sql("TABLE hdr__marked")},
                    {"key", column_list(key_of(local_names_), "u")}});
    }

    ObjectId sink_;
    const Link& link_;
    const Shape& shape_;
    Lsn position_;
    Strings local_names_;
    Strings target_names_;
};

// Only the keys of changed rows can be left out of a comparison.
bool has_only_changed_rows(ObjectId sink, const Shape& shape) {
    return std::ranges::all_of(catalog::marked_actions(sink, shape.entry.id, GetActiveSnapshot()), [&](auto action) {
        return action == catalog::SinkMark::Action::changed && !shape.key.empty() && !shape.store;
    });
}

void compare(const catalog::Object& sink, const Definition& definition, Connection& connection, Report report) {
    Session session(connection, definition, sink.name);
    const bool is_set_up = session.begin(Session::Purpose::read);
    const Claim claim =
        claim_origin(sink, definition.origin, is_set_up ? session.read_writer(sink.name) : std::nullopt, false);
    if (!claim.refusal.empty()) {
        refuse_to_compare(sink, claim.refusal);
    }
    if (claim.standing == Standing::diverged || !claim.state.copies.empty()) {
        refuse_to_compare(sink, "it has yet to copy its sources");
    }
    const Map<String, Layout> layouts = session.read_layouts();
    for (const SourceEntry& source : definition.sources) {
        require_readable(source.id, catalog::owner_of(sink));
        const Shape shape(sink.id, source);
        const Layout& layout = layouts.at(source.table);
        if (!has_only_changed_rows(sink.id, shape) ||
            evolve(layout, shape, {definition.origin, sink.name, session.is_on_citus()}).layout != layout) {
            refuse_to_compare(sink,
                              text("it has yet to ship a change to the columns or the past of \"{}\"", source.table));
        }
        const pg::RunAs owner(pg::owner_of(shape.relation));
        const Link link(connection, definition, shape, layout);
        Comparison(sink.id, link, claim.state.lsn).run(report);
    }
    session.roll_back();
}

} // namespace

void verify(const catalog::Object& sink, Report report) {
    const Definition definition = Definition::of(sink);
    const pg::LocalSettings settings;
    pin_shipping_formats(settings);
    const auto no_delay = [] {};
    Connection::with(ConnectOptions(definition.server, catalog::owner_of(sink)), {sink.id, false, no_delay},
                     [&](Connection& connection) { compare(sink, definition, connection, report); });
}

} // namespace cdc::sink
