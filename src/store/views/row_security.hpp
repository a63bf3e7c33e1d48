// Making what is generated for a table obey the row security of its source.
//
// While the source has row security, its instance is protected: each view is a security barrier with the condition
// cdc.is_visible(), which store/views/policy_plan.hpp turns into the reader's policies. The tables of the store then
// have row security too, and one policy that passes no row. That keeps out a role with rights on the tables themselves,
// and is how an instance is known to be protected once its source is gone.
#pragma once

#include "catalog/instance.hpp"
#include "catalog/object.hpp"

namespace cdc::store {

bool needs_protection(const catalog::Object& object, const catalog::Instance& instance);

// Sets or removes the barriers of the views and the row security of the store. The caller defines the views.
void set_protection(const catalog::Instance& instance, bool is_protected);
bool has_protection(const catalog::Instance& instance);

// For a table that the store gains later.
void protect_like_store(const catalog::Instance& instance, Oid table);

// What the rows of a view are. Those of the audit log are like changes, and list their erased columns in hdr__erased.
enum class Shown { current_rows, live_rows, applied_versions, live_versions, changes, audit_rows };

// The rows of `relation` that the reader may see. It has the instance's columns. cdc.is_visible() gets their values,
// and then two fields for each column whose NULL may stand for another value: its position, and whether the NULL does.
Sql visible_rows(const catalog::Instance& instance, const Sql& relation, Shown shown);

// Brings an instance's views in line with its source and with its option row_security.
void follow_row_security(ObjectId id);

// The same for each instance, enabled or not, whose source is this relation or a view over it.
void follow_row_security_of(Oid relation);

// How the current user reads the protected views over a current table.
struct Visibility {
    explicit Visibility(Oid current_table);

    ObjectId instance = 0;
    Oid source = InvalidOid;   // invalid if it is gone
    bool has_policies = false; // the source's policies apply, even if they pass every row
    Expr* condition = nullptr; // over the source's columns; null if no row is hidden
    String obstacle;           // why nobody can tell which rows the user may see; empty if `condition` tells
};

// Whether the current user can learn every row of an object, and so may read what is said about any, such as an error.
bool sees_all_rows(ObjectId id);

// Refuses a current user to whom the views of a table would show only some rows.
void require_whole_views(ObjectId id);

// Also refuses one to whom the source would.
void require_whole_source(const catalog::Instance& instance);

// Refuses a role that may not read past the views, in the store itself.
void require_store_access(const catalog::Instance& instance, Oid role);

// The error for a reader whose rows can't be told from the others.
[[noreturn]] void refuse_reader(Oid current_table, const String& obstacle);

} // namespace cdc::store
