#pragma once

#include <string>
#include <string_view>

// What holds for the ids of every scheduler: 123, 123_4, 123+1, 123.server, 123[4].server.
namespace jobperf {

// The number that an id starts with: that of the whole array or heterogeneous job.
std::string parent_id(std::string_view id);

// Without its server or step, and without the empty brackets of a whole array.
std::string short_id(std::string_view id);

// Empty unless it names one, as PBS's do.
std::string server_of(std::string_view id);

// That of the whole array or heterogeneous job, as its scheduler prints it.
std::string whole_id(std::string_view id);

// Whether what a user typed names that job, or the whole of which it is a part.
bool names_job(std::string_view typed, std::string_view id);

// False only where both name a server, and not the same one.
bool may_share_server(std::string_view id, std::string_view other);

}  // namespace jobperf
