#include "job/declare/lineage.hpp"

#include "catalog/dependencies.hpp"
#include "catalog/relations.hpp"
#include "cube/maintain/cube.hpp"
#include "job/context/identity.hpp"
#include "job/flow/template_table.hpp"
#include "pg/error.hpp"
#include "sink/source/definition.hpp"

namespace cdc::job {
namespace {

String node_of(ObjectId object) {
    return text("o{}", object);
}

Diagram::Shape shape_of(const catalog::Object& object) {
    if (object.kind == catalog::kind::job || object.kind == catalog::kind::workflow) {
        return Diagram::Shape::subroutine;
    }
    if (object.kind == catalog::kind::file_format) {
        return Diagram::Shape::slanted;
    }
    if (object.serves_jobs() || object.kind == catalog::kind::consumer || object.kind == catalog::kind::sink) {
        return Diagram::Shape::rounded;
    }
    return object.kind == cube::kind ? Diagram::Shape::hexagon : Diagram::Shape::box;
}

const char* kind_of_relation(Oid relation) {
    switch (get_rel_relkind(relation)) {
    case RELKIND_VIEW:
        return "view";
    case RELKIND_MATVIEW:
        return "materialized view";
    case RELKIND_FOREIGN_TABLE:
        return "foreign table";
    default:
        return "table";
    }
}

// A flow whose target can't be looked up by its owner is drawn without a target.
Oid target_if_found(const catalog::Object& flow) {
    Oid table = InvalidOid;
    pg::attempt([&] {
        const Acting owner(actor_of(flow));
        table = find_target(Flow(flow), NoLock);
    });
    return table;
}

class Lineage {
public:
    void add(const catalog::Object& object, const String& state) {
        Diagram::Node node{node_of(object.id), shape_of(object), object.name, object.kind, state};
        if (object.kind == catalog::kind::table) {
            node.kind = "store";
            node.group = node_of(object.task);
            diagram_.add_group(node.group, catalog::find_object(object.task).value_or(catalog::Object{}).name);
            diagram_.add_edge(add_relation(catalog::find_relation(object.id, catalog::role::source)), node.id);
        }
        diagram_.add_node(node);
        for (const ObjectId id : catalog::dependencies_of(object.id)) {
            const ObjectId transform = catalog::transform_of(id);
            if (const std::optional<catalog::Object> used = catalog::find_object(transform != 0 ? transform : id)) {
                add_dependency(object, *used);
            }
        }
        if (object.kind == catalog::kind::flow) {
            diagram_.add_edge(node.id, add_target(object));
        } else if (object.kind == catalog::kind::sink) {
            diagram_.add_edge(node.id, add_server(object));
        }
    }

    const Diagram& diagram() const { return diagram_; }

private:
    void add_dependency(const catalog::Object& user, const catalog::Object& used) {
        const bool is_step = user.kind == catalog::kind::job || user.kind == catalog::kind::workflow;
        const bool spells_target =
            used.kind == catalog::kind::file_format && used.name == user.options.text("file_format");
        if (is_step || spells_target) {
            diagram_.add_edge(node_of(user.id), node_of(used.id), Diagram::Line::dotted);
        } else {
            diagram_.add_edge(node_of(used.id), node_of(user.id));
        }
    }

    // The add_ functions return the node's id, or nothing for a relation that is gone.
    String add_relation(Oid relation) {
        const std::optional<QualifiedName> name = pg::find_name(relation);
        if (!name) {
            return {};
        }
        String id = text("r{}", relations_.try_emplace(relation, relations_.size() + 1).first->second);
        diagram_.add_node({id, Diagram::Shape::cylinder, pg::display_name(*name), kind_of_relation(relation)});
        return id;
    }

    String add_target(const catalog::Object& flow) {
        if (!flow.options.has("target_file")) {
            return add_relation(target_if_found(flow));
        }
        String id = text("f{}", flow.id);
        diagram_.add_node({id, Diagram::Shape::slanted, flow.options.text("target_file"), "file"});
        return id;
    }

    String add_server(const catalog::Object& sink) {
        String id = text("s{}", sink.id);
        diagram_.add_node({id, Diagram::Shape::cylinder, sink::Definition::of(sink).server, "foreign server"});
        return id;
    }

    Diagram diagram_;
    Map<Oid, std::size_t> relations_; // numbered as they are met, so that a restore leaves the text the same
};

} // namespace

Diagram lineage(const Vector<control::Status>& statuses) {
    Map<String, String> states;
    for (const control::Status& status : statuses) {
        if (!status.is_only_monitored) {
            states.emplace(status.name, status.state);
        }
    }
    Lineage lineage;
    for (const catalog::Object& object : catalog::all_objects()) {
        if (const auto state = states.find(object.name); state != states.end()) {
            lineage.add(object, state->second);
        } else if ((object.serves_jobs() || object.kind == catalog::kind::consumer) &&
                   pg::acts_for(object.declared_owner)) {
            lineage.add(object, {});
        }
    }
    return lineage.diagram();
}

} // namespace cdc::job
