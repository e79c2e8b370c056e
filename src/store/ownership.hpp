#pragma once

#include <optional>
#include <string>

// A database and its journals are private to one user. A file of anyone else's among them, root's included,
// would lock that user out.
namespace jobperf::store {

// False if the database or its folder of journals is another user's. It only looks.
bool is_our_own(const std::string& database_path);

// Both name what is another user's, if that stands in the way. Some file systems give all files one owner,
// so before they object they make an empty file and remove it, to see whose it becomes.
std::optional<std::string> objection_to_changing(const std::string& database_path);
std::optional<std::string> objection_to_recording(const std::string& database_path);

}  // namespace jobperf::store
