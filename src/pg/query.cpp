#include "pg/query.hpp"

#include "pg/error.hpp"
#include "pg/memory.hpp"
#include "pg/role.hpp"
#include "pg/ddl.hpp"

extern "C" {
#include "executor/spi.h"
#include "tcop/utility.h"
#include "utils/plancache.h"
}

namespace cdc::pg {
namespace {

struct Receiver {
    DestReceiver base;
    SlotVisitor visit;
    bool wants_more = true;
};

Receiver receiver_for(SlotVisitor visit) {
    const auto receive = [](TupleTableSlot* slot, DestReceiver* self) {
        guard([&] { reinterpret_cast<Receiver*>(self)->visit(slot); });
        return reinterpret_cast<Receiver*>(self)->wants_more;
    };
    const auto nothing = [](DestReceiver*) {};
    // SPI takes a statement that is sent to DestNone for one that returns nothing.
    return {{receive, [](DestReceiver*, int, TupleDesc) {}, nothing, nothing, DestTuplestore}, visit};
}

SPIPlanPtr prepare(const Sql& statement, Parameters parameters) {
    Vector<Oid> types;
    for (const Value& parameter : parameters) {
        types.push_back(parameter.type);
    }
    SPIPlanPtr plan = SPI_prepare(statement.c_str(), static_cast<int>(types.size()), types.data());
    if (plan == nullptr) {
        elog(ERROR, "could not prepare a statement: %s", SPI_result_code_string(SPI_result));
    }
    return plan;
}

bool is_forced_by_another(Oid relation) {
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
    if (row == nullptr) {
        return false;
    }
    const auto* table = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
    const bool is_forced = table->relforcerowsecurity && !acts_for(table->relowner);
    ReleaseSysCache(row);
    return is_forced;
}

// The server's list also has each constant of type oid, which need not be a relation's.
bool reads_table_forced_by_another(SPIPlanPtr plan) {
    const List* relations = static_cast<CachedPlanSource*>(linitial(SPI_plan_get_plan_sources(plan)))->relationOids;
    for (int i = 0; i < list_length(relations); ++i) {
        if (is_forced_by_another(list_nth_oid(relations, i))) {
            return true;
        }
    }
    return false;
}

// The server's switch also lifts the policies behind other roles' views and functions. So it is on only while policies
// are chosen, which for a plan that isn't kept is once, and that plan is used only if no one else's were at stake.
SPIPlanPtr prepare_as_table_owner(const Sql& statement, Parameters parameters) {
    Oid user = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&user, &context);
    SetUserIdAndSecContext(user, context | SECURITY_NOFORCE_RLS);
    SPIPlanPtr plan = prepare(statement, parameters);
    SetUserIdAndSecContext(user, context);
    return reads_table_forced_by_another(plan) ? prepare(statement, parameters) : plan;
}

SPIPlanPtr kept_plan(const Sql& statement, Parameters parameters) {
    static Map<String, SPIPlanPtr>* plans = nullptr;
    if (plans != nullptr) {
        if (const auto found = plans->find(statement.text()); found != plans->end()) {
            return found->second;
        }
    }
    SPIPlanPtr plan = prepare(statement, parameters);
    SPI_keepplan(plan);
    const InContext session(TopMemoryContext);
    if (plans == nullptr) {
        plans = make<Map<String, SPIPlanPtr>>();
    }
    plans->emplace(statement.text(), plan);
    return plan;
}

// Null for no parameters: other extensions take a list to have at least one.
ParamListInfo bind(Parameters parameters) {
    if (parameters.size() == 0) {
        return nullptr;
    }
    ParamListInfo list = makeParamList(static_cast<int>(parameters.size()));
    ParamExternData* bound = list->params;
    for (const Value& parameter : parameters) {
        *bound++ = {parameter.datum, parameter.is_null, PARAM_FLAG_CONST, parameter.type};
    }
    return list;
}

// SPI can't be given both a snapshot and a receiver, so this one collects the rows first.
int run_on_latest(SPIPlanPtr plan, Parameters parameters, SlotVisitor visit) {
    Vector<Datum> values;
    String nulls;
    for (const Value& parameter : parameters) {
        values.push_back(parameter.datum);
        nulls += parameter.is_null ? 'n' : ' ';
    }
    const int status =
        SPI_execute_snapshot(plan, values.data(), nulls.c_str(), GetLatestSnapshot(), InvalidSnapshot, false, true, 0);
    if (const SPITupleTable* rows = SPI_tuptable; rows != nullptr) {
        TupleTableSlot* slot = MakeSingleTupleTableSlot(rows->tupdesc, &TTSOpsHeapTuple);
        for (uint64 i = 0; i < rows->numvals; ++i) {
            visit(ExecStoreHeapTuple(rows->vals[i], slot, false));
        }
        ExecDropSingleTupleTableSlot(slot);
    }
    return status;
}

uint64 run(const Sql& statement, Parameters parameters, QueryOptions options, SlotVisitor visit) {
    SPI_connect();
    if (options.rows != nullptr) {
        SPI_register_relation(options.rows);
    }
    std::for_each(options.more_rows.begin(), options.more_rows.end(), SPI_register_relation);
    SPIPlanPtr plan = options.as_table_owner ? prepare_as_table_owner(statement, parameters)
                      : options.keep_plan    ? kept_plan(statement, parameters)
                                             : prepare(statement, parameters);
    int status = 0;
    if (options.see == See::latest && IsolationUsesXactSnapshot()) {
        status = run_on_latest(plan, parameters, visit);
    } else {
        Receiver receiver = receiver_for(visit);
        SPIExecuteOptions execution{};
        execution.params = bind(parameters);
        execution.read_only = options.see == See::active;
        execution.dest = &receiver.base;
        status = SPI_execute_plan_extended(plan, &execution);
    }
    if (status == SPI_ERROR_COPY) {
        fail(ERRCODE_FEATURE_NOT_SUPPORTED, "cannot COPY from STDIN or to STDOUT here");
    }
    if (status < 0) {
        fail(ERRCODE_FEATURE_NOT_SUPPORTED, text("cannot run this statement here: {}", SPI_result_code_string(status)));
    }
    const uint64 processed = SPI_processed;
    SPI_finish();
    return processed;
}

Row copy_of(TupleTableSlot* slot) {
    TupleDesc shape = slot->tts_tupleDescriptor;
    auto* values = static_cast<Datum*>(palloc(sizeof(Datum) * shape->natts));
    auto* nulls = static_cast<bool*>(palloc(sizeof(bool) * shape->natts));
    heap_deform_tuple(ExecCopySlotHeapTuple(slot), shape, values, nulls);
    return {values, nulls};
}

} // namespace

uint64 execute(const Sql& statement, Parameters parameters, QueryOptions options) {
    if (is_generating && !options.keep_plan && run_if_ddl(statement)) {
        return 0;
    }
    return run(statement, parameters, options, [](TupleTableSlot*) {});
}

Vector<Row> query(const Sql& statement, Parameters parameters, QueryOptions options) {
    MemoryContext caller = CurrentMemoryContext;
    Vector<Row> rows;
    run(statement, parameters, options, [&](TupleTableSlot* slot) {
        const InContext keep(caller);
        rows.push_back(copy_of(slot));
    });
    return rows;
}

void for_each_slot(const Sql& statement, Parameters parameters, QueryOptions options, SlotVisitor visit) {
    const Scratch per_row;
    run(statement, parameters, options, [&](TupleTableSlot* slot) {
        per_row.reset();
        const InContext scope(per_row);
        visit(slot);
    });
}

void for_each_row(const Sql& statement, Parameters parameters, QueryOptions options, RowVisitor visit) {
    for_each_slot(statement, parameters, options, [&](TupleTableSlot* slot) { visit(Row(slot)); });
}

void prefer_indexes(const LocalSettings& settings) {
    settings.set("enable_seqscan", "off");
    settings.set("enable_bitmapscan", "off");
}

PreparedQuery::PreparedQuery(const Sql& statement, Vector<Oid> types, See see) : types_(std::move(types)), see_(see) {
    auto* release = make<MemoryContextCallback>();
    const LocalSettings settings;
    prefer_indexes(settings);
    SPI_connect();
    plan_ =
        SPI_prepare_cursor(statement.c_str(), static_cast<int>(types_.size()), types_.data(), CURSOR_OPT_GENERIC_PLAN);
    SPI_keepplan(plan_);
    *release = {[](void* plan) { SPI_freeplan(static_cast<SPIPlanPtr>(plan)); }, plan_, nullptr};
    MemoryContextRegisterResetCallback(GetMemoryChunkContext(release), release);
    ReleaseCachedPlan(SPI_plan_get_cached_plan(plan_), CurrentResourceOwner);
    SPI_finish();
}

void PreparedQuery::run(std::span<const NullableDatum> parameters, FunctionRef<bool(const Row&)> visit) const {
    MemoryContext caller = CurrentMemoryContext;
    SPI_connect();
    Receiver* self = nullptr;
    const auto pass_on = [&](TupleTableSlot* slot) {
        const InContext scope(caller);
        self->wants_more = visit(Row(slot));
    };
    Receiver receiver = receiver_for(pass_on);
    self = &receiver;
    SPIExecuteOptions execution{};
    execution.params = types_.empty() ? nullptr : makeParamList(static_cast<int>(types_.size()));
    for (std::size_t i = 0; i < types_.size(); ++i) {
        ParamExternData* bound = execution.params->params;
        bound[i] = {parameters[i].value, parameters[i].isnull, PARAM_FLAG_CONST, types_[i]};
    }
    execution.read_only = see_ == See::active;
    execution.dest = &receiver.base;
    SPI_execute_plan_extended(plan_, &execution);
    SPI_finish();
}

LatestSnapshot::LatestSnapshot() {
    CommandCounterIncrement();
    PushActiveSnapshot(GetLatestSnapshot());
    snapshot_ = GetActiveSnapshot();
}

LatestSnapshot::~LatestSnapshot() {
    PopActiveSnapshot();
}

void require_read_committed(const char* function) {
    PreventCommandDuringRecovery(function);
    PreventCommandIfReadOnly(function);
    if (IsolationUsesXactSnapshot()) {
        fail(ERRCODE_INVALID_TRANSACTION_STATE, text("{} needs a READ COMMITTED transaction", function),
             {.detail = "An older snapshot would miss rows that have committed since.",
              .hint = "Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED."});
    }
}

} // namespace cdc::pg
