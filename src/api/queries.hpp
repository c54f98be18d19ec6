// From a windrow_query to the engine's. All of these throw a usage Failure for a bad one.
#pragma once

#include "src/api/boundary.hpp"

namespace windrow::api {

// With defaults for the members that the caller's release lacks.
windrow_query complete(const windrow_query* query);

engine::Query query_of(const windrow_query& given, bool at);
// The keys of the other table, and then its time.
std::vector<std::string> at_labels(const windrow_query& given, const engine::Query& query);
engine::Duration lateness_of(const windrow_query& given);
// Of a list with commas, which may be null.
std::vector<std::string> names_in(const char* list);

} // namespace windrow::api
