#include "definitions/order.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "job/context/identity.hpp"
#include "job/flow/template_table.hpp"
#include "pg/error.hpp"

namespace cdc::definitions {
namespace {

constexpr std::array kinds_in_order{
    "task",      "table",    "file format", "transform",      "check",         "hub",       "link",
    "satellite", "pit",      "bridge",      "date dimension", "dimension",     "hierarchy", "fact",
    "cube",      "consumer", "sink",        "flow",           "configuration", "workflow",  "job"};

std::ptrdiff_t rank_of(const catalog::Object& object) {
    return std::ranges::find_if(kinds_in_order, [&](const char* kind) { return object.kind == kind; }) -
           kinds_in_order.begin();
}

// The tables that a flow reads or writes, as far as it can still be planned.
Set<Oid> tables_of_flow(const catalog::Object& object) {
    Set<Oid> tables;
    pg::attempt([&] {
        const job::Acting owner(job::actor_of(object));
        const job::Flow flow(object);
        const Set<Oid> read = pg::describe_select(flow.query).relations;
        tables.insert(read.begin(), read.end());
        if (!flow.has_file()) {
            tables.insert(job::find_target(flow));
        }
    });
    return tables;
}

// cdc.dependencies leaves out a table's task, and the flow or model that has made a table which is captured or read.
Vector<ObjectId> needs_of(const catalog::Object& object) {
    Vector<ObjectId> needs = catalog::dependencies_of(object.id);
    needs.push_back(object.task);
    const Set<Oid> tables = object.kind == catalog::kind::flow
                                ? tables_of_flow(object)
                                : Set<Oid>{catalog::find_relation(object.id, catalog::role::source)};
    for (const Oid table : tables) {
        for (const catalog::RelationUse& use : catalog::uses_of(table)) {
            if (use.is_generated()) {
                needs.push_back(use.object);
            }
        }
    }
    for (ObjectId& id : needs) {
        const ObjectId transform = catalog::transform_of(id);
        id = transform != 0 ? transform : id;
    }
    return needs;
}

class Sorter {
public:
    explicit Sorter(const Vector<catalog::Object>& objects) : objects_(objects) {
        for (std::size_t i = 0; i < objects.size(); ++i) {
            waiting_.emplace(objects[i].id, i);
        }
    }

    void add(std::size_t place) {
        check_stack_depth();
        if (waiting_.erase(objects_[place].id) == 0) {
            return;
        }
        Set<std::size_t> needed;
        for (const ObjectId id : needs_of(objects_[place])) {
            if (const auto found = waiting_.find(id); found != waiting_.end()) {
                needed.insert(found->second);
            }
        }
        for (const std::size_t other : needed) {
            add(other);
        }
        sorted.push_back(objects_[place]);
    }

    Vector<catalog::Object> sorted;

private:
    const Vector<catalog::Object>& objects_;
    Map<ObjectId, std::size_t> waiting_; // with their places
};

} // namespace

Vector<catalog::Object> in_order_of_making(Vector<catalog::Object> objects) {
    std::sort(objects.begin(), objects.end(), [](const catalog::Object& a, const catalog::Object& b) {
        return std::pair(rank_of(a), a.name.view()) < std::pair(rank_of(b), b.name.view());
    });
    Sorter sorter(objects);
    for (std::size_t i = 0; i < objects.size(); ++i) {
        sorter.add(i);
    }
    return std::move(sorter.sorted);
}

} // namespace cdc::definitions
