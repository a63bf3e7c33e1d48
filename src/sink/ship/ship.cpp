#include "sink/ship/ship.hpp"

#include "catalog/cursor.hpp"
#include "catalog/sink_marks.hpp"
#include "pg/error.hpp"
#include "sink/ship/changes.hpp"
#include "sink/ship/claim.hpp"
#include "sink/ship/copy.hpp"
#include "sink/ship/histories.hpp"
#include "sink/source/source.hpp"
#include "sink/target/evolution.hpp"
#include "sink/target/tables.hpp"
#include "store/schema/stored_versions.hpp"

namespace cdc::sink {
namespace {

using Action = catalog::SinkMark::Action;
using Purpose = Session::Purpose;

// Between altering the tables and shipping, another origin may alter them again.
constexpr int most_attempts = 8;

struct Table {
    Shape shape;
    Layout before = {};
    Evolution wanted = {};
};

class Shipper {
public:
    Shipper(const catalog::Object& sink, const ShipmentRequest& request, const Definition& definition,
            Connection& connection)
        : sink_(sink), request_(request), definition_(definition), connection_(connection),
          session_(connection, definition, sink.name) {
        for (const SourceEntry& source : definition.sources) {
            tables_.push_back({Shape(sink.id, source)});
        }
    }

    Shipment run() {
        Purpose purpose = Purpose::ship;
        for (int attempt = 0; attempt < most_attempts; ++attempt) {
            if (!session_.begin(purpose)) {
                purpose = Purpose::alter;
                continue;
            }
            if (const String refusal = prepare(); !refusal.empty()) {
                session_.roll_back();
                return {.problem = refusal};
            }
            if (purpose == Purpose::alter) {
                alter_tables();
                purpose = Purpose::ship;
            } else if (std::ranges::any_of(tables_,
                                           [](const Table& table) { return table.before != table.wanted.layout; })) {
                session_.roll_back();
                purpose = Purpose::alter;
            } else {
                return ship_rows();
            }
        }
        pg::fail(ERRCODE_OBJECT_IN_USE, "other origins keep altering the target's tables");
    }

private:
    Map<String, Copy>& copies() { return claim_.state.copies; }

    // Returns why this database may not write.
    String prepare() {
        const std::optional<SeenWriter> seen = session_.read_writer(sink_.name);
        claim_ = claim_origin(sink_, definition_.origin, seen, request_.takes_over);
        if (seen && !claim_.refusal.empty()) {
            note_rival(sink_, *seen);
            return claim_.refusal;
        }
        const Map<String, Layout> layouts = session_.read_layouts();
        for (auto copy = copies().begin(); copy != copies().end();) {
            copy = layouts.contains(copy->first) ? std::next(copy) : copies().erase(copy);
        }
        superseded_.clear();
        for (Table& table : tables_) {
            table.before = layouts.at(table.shape.entry.table);
            if (String refusal = check_other_sink(table); !refusal.empty()) {
                return refusal;
            }
            table.wanted = evolve(table.before, table.shape, {definition_.origin, sink_.name, session_.is_on_citus()});
            if (claim_.standing == Standing::diverged) {
                copy_again(table.shape, {.is_partial = table.shape.store.has_value()});
            }
        }
        return {};
    }

    // A sink succeeds one that this database has dropped.
    String check_other_sink(const Table& table) {
        const auto own = table.before.origins.find(definition_.origin);
        if (own == table.before.origins.end() || own->second.sink == sink_.name) {
            return {};
        }
        const String& other = own->second.sink;
        const std::optional<SeenWriter> writer = session_.read_writer(other);
        const bool is_here = writer && is_this_database(writer->state.identity);
        const std::optional<catalog::Object> object = is_here ? catalog::find_object(other) : std::nullopt;
        if (is_here && (!object || object->kind != catalog::kind::sink)) {
            superseded_.insert(other);
        } else if (writer && !request_.takes_over) {
            return text(
                "the sink \"{}\" ships \"{}\" under the origin \"{}\" too; give this sink an origin of its own, "
                "or take the table over with cdc_rebuild('{}')",
                other, table.shape.entry.table, definition_.origin, sink_.name);
        }
        copy_again(table.shape, {});
        return {};
    }

    // A copy into empty tables that has yet to begin needs no change. A model's rows are replaced in one transaction,
    // unless readers know them to be partial.
    void copy_again(const Shape& shape, const Copy& how) {
        const auto [place, is_new] = copies().try_emplace(shape.entry.table);
        Copy& copy = place->second;
        if (is_new || copy.has_begun || copy.replaces) {
            const bool is_partial = copy.is_partial || how.is_partial;
            copy = {.replaces = true,
                    .is_at_once = !is_partial && (copy.is_at_once || how.is_at_once || !shape.store),
                    .is_partial = is_partial};
        }
    }

    bool has_values_in_new_columns(const Table& table) const {
        const Shape& shape = table.shape;
        if (table.wanted.new_columns.empty() || !shape.store) {
            return !table.wanted.new_columns.empty();
        }
        const pg::RunAs owner(pg::owner_of(shape.relation));
        const auto has_any = [&](Oid relation, const Sql& rows) {
            const auto name = [&](std::size_t index) { return Sql(Identifier{shape.columns[index].local.name}); };
            return pg::execute(sql("SELECT FROM {rows} WHERE num_nonnulls({columns}) > 0 AND {lsn} <= $1 LIMIT 1",
                                   {{"rows", rows},
                                    {"columns", join_each(table.wanted.new_columns, name)},
                                    {"lsn", store::stored_header(*shape.store, relation, store::Header::lsn)}}),
                               {claim_.state.lsn}, {.see = pg::See::active}) > 0;
        };
        return has_any(shape.relation, pg::name_of(shape.relation)) ||
               (shape.keeps_history() && has_any(shape.store->prior_table, store::closed_versions(*shape.store)));
    }

    // Versions that have expired here stay.
    void remove_retained_rows(const Table& table) {
        const Link link(connection_, definition_, table.shape, table.before);
        const Sql expired = time_literal(table.shape.expired_through);
        for (const Part part : link.target_parts()) {
            const Sql stays = !table.shape.keeps_history() ? Sql("false")
                              : part == Part::closed
                                  ? "t.hdr__to_timestamp <= " + expired
                                  : "t.hdr__operation IN ('D', 'd') AND t.hdr__from_timestamp <= " + expired;
            connection_.execute(sql("DELETE FROM {table} t WHERE {is_own} AND NOT ({stays})",
                                    {{"table", link.target_table(part)}, {"is_own", link.is_own()}, {"stays", stays}}),
                                Wait::unbounded);
        }
    }

    void alter_table(Table& table) {
        const Shape& shape = table.shape;
        const Refill refill = table.wanted.refill;
        if (shape.store && table.before.origins.contains(definition_.origin)) {
            relabel_keys(sink_.id, Link(connection_, definition_, shape, table.before));
        }
        if (refill == Refill::anew) {
            remove_retained_rows(table);
        }
        if (refill == Refill::anew || !table.before.origins.contains(definition_.origin)) {
            copies()[shape.entry.table] = {.replaces = refill == Refill::anew && shape.has_lost_rows,
                                           .is_partial = true};
        } else if (refill != Refill::none || has_values_in_new_columns(table) ||
                   (shape.keeps_history() && !table.before.has_history)) {
            copy_again(shape, {.is_partial = refill == Refill::incomplete});
        }
        const TargetNames names(definition_.target_schema, shape.entry.table, shape.store.has_value());
        alter_target(connection_, names, table.before, table.wanted.layout);
        session_.write_layout(shape.entry.table, table.wanted.layout);
    }

    // In a transaction of its own, since Citus doesn't mix DDL with parallel writes.
    void alter_tables() {
        for (Table& table : tables_) {
            if (table.before != table.wanted.layout) {
                alter_table(table);
            }
        }
        for (const String& other : superseded_) {
            session_.remove_writer(other);
        }
        commit(Purpose::alter);
    }

    void take_marks(const Shape& shape, std::initializer_list<Action> actions) const {
        for (const Action action : actions) {
            catalog::take_sink_marks(sink_.id, shape.entry.id, action, GetActiveSnapshot(),
                                     [](const catalog::SinkMark&) {});
        }
    }

    void ship_changes(const Link& link, const Copy* copy) {
        const Shape& shape = link.shape();
        if (shape.store) {
            result_.rows += ship_erasures(sink_.id, link);
        }
        // The rows that a copy has yet to replace get their changes too, unless it is about to replace them all.
        const bool awaits_copy = copy != nullptr && !copy->has_begun && (copy->is_at_once || copy->is_partial);
        if (awaits_copy || claim_.state.lsn == no_lsn) {
            take_marks(shape, {Action::changed});
            return;
        }
        const Sql condition = copy == nullptr ? Sql("true") : is_copied(shape, *copy);
        const auto ship_log = [&] { return ship_versions(link, {claim_.state.lsn, request_.through}, condition); };
        result_.rows += shape.store ? ship_restated_keys(sink_.id, link, condition, ship_log)
                                    : ship_marked_rows(sink_.id, link, condition);
    }

    void ship_table(const Table& table) {
        const Shape& shape = table.shape;
        const pg::RunAs owner(pg::owner_of(shape.relation));
        pin_shipping_formats(owner.settings());
        owner.settings().set("jit", "off");
        const Set<Action> marks = catalog::marked_actions(sink_.id, shape.entry.id, GetActiveSnapshot());
        const bool replaces = marks.contains(Action::replace) || (shape.key.empty() && marks.contains(Action::changed));
        if (replaces || marks.contains(Action::copy) || marks.contains(Action::convert)) {
            copy_again(shape, {.is_at_once = replaces});
            take_marks(shape, {Action::replace, Action::copy, Action::convert, Action::relabel});
        }
        const Link link(connection_, definition_, shape, table.before);
        const auto copy = copies().find(shape.entry.table);
        bool is_copying = copy != copies().end();
        ship_changes(link, is_copying ? &copy->second : nullptr);
        if (const int64 room = request_.piece_keys - result_.keys_copied;
            is_copying && (room > 0 || copy->second.is_at_once)) {
            const Piece piece = copy_piece(link, copy->second, std::max<int64>(room, 1));
            result_.rows += piece.rows;
            result_.keys_copied += piece.keys;
            if (piece.is_last) {
                copies().erase(copy);
                is_copying = false;
            }
        }
        if (!is_copying && marks.contains(Action::departed)) {
            result_.rows += ship_departed_versions(sink_.id, link);
        }
        if (is_copying && !marks.contains(Action::copying)) {
            catalog::mark_for_sink(sink_.id, shape.entry.id, {Action::copying});
        } else if (!is_copying) {
            take_marks(shape, {Action::copying});
        }
    }

    // Citus lets one transaction at a time write a reference table, so those come last, and in one order for all
    // origins.
    Shipment ship_rows() {
        if (claim_.standing == Standing::in_step && !claim_.is_new_writer && copies().empty() &&
            !has_unshipped(sink_, GetActiveSnapshot())) {
            commit(Purpose::ship);
            return {};
        }
        Vector<const Table*> order;
        for (const Table& table : tables_) {
            order.push_back(&table);
        }
        std::ranges::sort(order, {}, [](const Table* table) {
            return std::pair(table->before.placement.is_reference, table->shape.entry.table.view());
        });
        for (const Table* table : order) {
            ship_table(*table);
        }
        WriterState& state = claim_.state;
        state.lsn = std::max(state.lsn, request_.through);
        catalog::advance_cursor(sink_.id, state.lsn);
        state.based_on = request_.is_tentative ? 0 : claim_.token;
        state.token = record_shipment(sink_.id);
        result_.has_more = !copies().empty();
        commit(Purpose::ship);
        return result_;
    }

    void commit(Purpose purpose) {
        session_.write_writer(claim_.state);
        if (std::ranges::any_of(copies(), [](const auto& entry) { return entry.second.is_partial; })) {
            session_.write_position({}, {});
        } else if (copies().empty() && purpose == Purpose::ship) {
            session_.write_position(request_.through, request_.complete_until);
        }
        session_.commit();
    }

    const catalog::Object& sink_;
    const ShipmentRequest& request_;
    const Definition& definition_;
    Connection& connection_;
    Session session_;
    Vector<Table> tables_;
    Claim claim_;
    Set<String> superseded_;
    Shipment result_;
};

} // namespace

bool has_unshipped(const catalog::Object& sink, Snapshot snapshot) {
    const std::optional<catalog::Cursor> cursor = catalog::read_cursor(sink.id, snapshot);
    return !cursor || std::ranges::any_of(catalog::dependencies_of(sink.id), [&](ObjectId source) {
        const Lsn applied = catalog::read_cursor(source, snapshot).value_or(catalog::Cursor{}).lsn;
        return !catalog::marked_actions(sink.id, source, snapshot).empty() ||
               (applied > cursor->lsn && capture::first_commit(source, {cursor->lsn, applied}, snapshot));
    });
}

Shipment ship(const catalog::Object& sink, const ShipmentRequest& request) {
    const Definition definition = Definition::of(sink);
    const Oid owner = catalog::owner_of(sink);
    for (const SourceEntry& source : definition.sources) {
        require_readable(source.id, owner);
        require_tracked(source.id);
    }
    const pg::LocalSettings settings;
    pin_shipping_formats(settings);
    Shipment shipment;
    Connection::with(ConnectOptions(definition.server, owner), {sink.id, request.keeps_connection, request.on_delay},
                     [&](Connection& connection) { shipment = Shipper(sink, request, definition, connection).run(); });
    return shipment;
}

void close_idle_connections() {
    Connection::close_idle();
}

} // namespace cdc::sink
