#include "store/audit/access.hpp"

#include "catalog/relations.hpp"
#include "pg/error.hpp"
#include "pg/rights.hpp"
#include "pg/row_store.hpp"
#include "store/schema/erasures.hpp"
#include "store/audit/known_changes.hpp"
#include "store/views/objects.hpp"
#include "store/views/row_security.hpp"
#include "catalog/dependencies.hpp"

namespace cdc::store::audit {
namespace {

bool may_name_and_select(Oid view) {
    return pg::may_select(view) &&
           DatumGetBool(DirectFunctionCall2(has_schema_privilege_id, ObjectIdGetDatum(get_rel_namespace(view)),
                                            pg::Value("USAGE").datum));
}

// The rows of entries, each with its entry's headers, until the reader's policies have judged them.
class Screen {
public:
    explicit Screen(const catalog::Instance& instance)
        : instance_(instance), erasures_(instance), rows_(columns_for(instance)),
          passed_(Vector<pg::Column>{{"number", {INT8OID}}}) {}

    void add(const Entry& entry) {
        if (entry.before) {
            add_row(entry, entry.before, capture::operation::remove, false);
        }
        if (entry.after) {
            add_row(entry, entry.after, entry.before ? capture::operation::insert : entry.operation,
                    static_cast<bool>(entry.before));
        }
    }

    // As the reader. A row store is scanned in order.
    void judge() {
        pg::QueryOptions options = rows_.as_table("hdr__rows");
        options.see = pg::See::active;
        passed_.add_all(sql("SELECT hdr__number FROM ({visible}) v",
                            {{"visible", visible_rows(instance_, "hdr__rows", Shown::audit_rows)}}),
                        options);
    }

    void visit_passed(EntryVisitor visit) const {
        UpdateJoiner joiner(instance_, visit);
        const pg::Scratch per_row;
        rows_.rewind();
        passed_.rewind();
        int64 position = -1;
        while (TupleTableSlot* passed = passed_.next()) {
            const auto wanted = pg::Row(passed).get<int64>(0);
            const bool follows_last = wanted == position + 1;
            TupleTableSlot* slot = nullptr;
            do {
                slot = rows_.next();
            } while (++position < wanted);
            per_row.reset();
            const pg::InContext scope(per_row);
            const pg::Row row(slot);
            joiner.add(entry_in(row), follows_last && row.get<bool>(is_second));
        }
        joiner.finish();
    }

private:
    enum Field {
        number,
        is_second,
        operation,
        known_at,
        changed,
        time,
        lsn,
        sequence,
        login,
        actor,
        outlasts,
        erased,
        first_value
    };

    // The policies' condition takes hdr__from_timestamp for the instant by which it judges a NULL.
    static Vector<pg::Column> columns_for(const catalog::Instance& instance) {
        Vector<pg::Column> columns{{"hdr__number", {INT8OID}},    {"hdr__is_second", {BOOLOID}},
                                   {"hdr__operation", {CHAROID}}, {"hdr__from_timestamp", {TIMESTAMPTZOID}},
                                   {"hdr__mask", {BYTEAOID}},     {"hdr__time", {TIMESTAMPTZOID}},
                                   {"hdr__lsn", {INT8OID}},       {"hdr__sequence", {INT4OID}},
                                   {"hdr__user", {TEXTOID}},      {"hdr__actor", {TEXTOID}},
                                   {"hdr__outlasts", {BOOLOID}},  {"hdr__erased", {INT4ARRAYOID}}};
        for (const catalog::StoredColumn& column : instance.columns) {
            columns.push_back(column.column());
        }
        return columns;
    }

    // `alone` is the entry's operation if its other row is hidden.
    void add_row(const Entry& entry, const RowState& state, char alone, bool follows_old_row) {
        const std::size_t count = instance_.columns.size();
        const capture::Image row = capture::Image::allocate(first_value + count);
        const auto set = [&](Field field, NullableDatum value) {
            row.values[field] = value.value;
            row.nulls[field] = value.isnull;
        };
        set(number, {Int64GetDatum(rows_.size()), false});
        set(is_second, {BoolGetDatum(follows_old_row), false});
        set(operation, {CharGetDatum(alone), false});
        set(known_at, {TimestampTzGetDatum(state.known_at), false});
        set(changed, entry.mask);
        set(time, {TimestampTzGetDatum(entry.time), false});
        set(lsn, {Int64GetDatum(entry.lsn), false});
        set(sequence, {Int32GetDatum(entry.sequence), false});
        set(login, entry.login);
        set(actor, entry.actor);
        set(outlasts, {BoolGetDatum(state.outlasts), false});
        set(erased, {pg::Value(erasures_.lacking_in(state.image, state.held_until())).datum, false});
        std::copy_n(state.image.values, count, row.values + first_value);
        std::copy_n(state.image.nulls, count, row.nulls + first_value);
        rows_.add(row.values, row.nulls);
    }

    Entry entry_in(const pg::Row& row) const {
        Entry entry{.operation = row.get<char>(operation),
                    .mask = {row.datum(changed), row.is_null(changed)},
                    .time = row.get<int64>(time),
                    .lsn = row.get<int64>(lsn),
                    .sequence = row.get<int32>(sequence),
                    .login = {row.datum(login), row.is_null(login)},
                    .actor = {row.datum(actor), row.is_null(actor)}};
        RowState& state = entry.operation == capture::operation::remove ? entry.before : entry.after;
        state = {image_in(instance_, row, first_value), row.get<int64>(known_at), row.get<bool>(outlasts)};
        return entry;
    }

    const catalog::Instance& instance_;
    Erasures erasures_;
    pg::RowStore rows_;
    pg::RowStore passed_; // the numbers of the rows that the reader may see
};

void as_owner(const catalog::Instance& instance, FunctionRef<void()> work) {
    const pg::RunAs owner(instance.owner());
    owner.settings().set("jit", "off");
    work();
}

} // namespace

// The owner needs none of the views, and may have dropped them.
Rights::Rights(ObjectId table) {
    const Vector<catalog::RelationUse> uses = catalog::relations_of(table);
    const auto relation = [&](const char* wanted) {
        const auto use = std::ranges::find_if(uses, [&](const auto& each) { return each.role == wanted; });
        return use == uses.end() ? InvalidOid : use->relation;
    };
    const Oid current_table = relation(catalog::role::table);
    if (pg::relation_exists(current_table) && pg::acts_for(pg::owner_of(current_table))) {
        reads_log = reads_changes = reads_instants = true;
        return;
    }
    const Oid live_history = relation(role::live_history_view);
    const bool reads_versions = may_name_and_select(relation(role::history_view)) || may_name_and_select(live_history);
    reads_changes = may_name_and_select(relation(role::changes_view));
    reads_log = relation(catalog::role::prior) == InvalidOid ? reads_changes : reads_versions;
    reads_instants = reads_versions && (pg::may_select(live_history) || catalog::transform_of(table) != 0);
}

void refuse_past(const catalog::Object& table, const char* view) {
    pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE, text("permission denied for the history of {}", table.display()),
             {.hint = text("Its owner can grant SELECT on its {} view, or name a reader with "
                           "cdc_alter({}, 'role_name', ...).",
                           view, quote_literal_cstr(table.name.c_str()))});
}

bool has_policies_for_reader(const catalog::Object& table, const catalog::Instance& instance) {
    if (!has_protection(instance) && !needs_protection(table, instance)) {
        return false;
    }
    const Visibility visibility(instance.current_table);
    return visibility.has_policies || !visibility.obstacle.empty();
}

void screen_entries(const catalog::Instance& instance, FunctionRef<void(EntryVisitor)> read, EntryVisitor visit) {
    Screen screen(instance);
    as_owner(instance, [&] { read([&](const Entry& entry) { screen.add(entry); }); });
    screen.judge();
    as_owner(instance, [&] { screen.visit_passed(visit); });
}

void show_entries(const catalog::Object& table, const catalog::Instance& instance, FunctionRef<void(EntryVisitor)> read,
                  FunctionRef<void(const Entry&, const EntryJson&)> show) {
    EntryConverter converter(instance);
    const auto convert = [&](const Entry& entry) { show(entry, converter.convert(entry)); };
    const KnownChanges known_changes(instance);
    const auto read_known = [&](EntryVisitor visit) {
        read([&](const Entry& entry) {
            if (const std::optional<Entry> known = known_changes.of(entry)) {
                visit(*known);
            }
        });
    };
    if (!has_policies_for_reader(table, instance)) {
        as_owner(instance, [&] { read_known(convert); });
        return;
    }
    screen_entries(instance, read_known, convert);
}

} // namespace cdc::store::audit
