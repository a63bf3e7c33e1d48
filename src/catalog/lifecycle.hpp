// What declaring an object means for models, cubes, flows and jobs alike: the first call creates the object, the same
// call again changes nothing, and another call is refused unless it asks to replace the object.
#pragma once

#include "catalog/object.hpp"

namespace cdc::catalog {

// One call that declares an object. Each family of objects supplies the steps.
class Declarer {
public:
    // Takes the step that the catalog calls for, and returns the object. Only its owner may declare an object again.
    // The caller has called put_in_service().
    Object declare(const String& name, StringView kind);

protected:
    ~Declarer() = default;

private:
    virtual Object create() = 0;

    // Redefines the object and returns true, if the call asks for that. A model is locked, with what it reads.
    virtual bool replace(Object& /*existing*/) { return false; }

    // An error that names the first difference between the call and the object.
    virtual void require_same(const Object& existing) = 0;
};

// Locks the objects that `wanted` lists, all or none, and asks again in case the list has changed during the wait.
void lock_listed(FunctionRef<Set<ObjectId>()> wanted);

// Locks an object, the objects that it reads, and a transform's store. Returns the object as it is then.
Object lock_with_dependencies(const Object& object);

} // namespace cdc::catalog
