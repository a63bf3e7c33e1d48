// The members that stand in for what a fact's reference doesn't find: the unknown member, and the inferred ones.
#pragma once

#include "model/base/star.hpp"
#include "model/kind/request.hpp"

namespace cdc::model {

// Reads the arguments `open_start` and `open_end`.
void define_open_period(const Request& request, Definition& definition);

// Reads the argument `unknown`. Its names and values are checked once the table has its columns.
void define_unknown(const Request& request, Definition& definition);

// The start_date of a member that has no beginning.
TimestampTz open_start_of(const Definition& definition);

// A condition on the dimension's table.
Sql is_inferred(const Definition& definition, const StarDimension& dimension);

// The statement that adds a member. `key` is a query for its surrogate key.
Sql member_insertion(const Definition& definition, const StarDimension& dimension, const Sql& key,
                     const Vector<Sql>& business_key, const char* status);

// Does nothing if the unknown member exists. For this function and the next, the caller holds the dimension's lock.
void add_unknown_member(const catalog::Object& dimension);

// Gives the stand-ins the values and the period that the definition now has for them.
void conform_stand_ins(const catalog::Object& dimension);

} // namespace cdc::model
