#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "os/fd.hpp"

// Files that a reader sees whole or not at all.
namespace jobperf::os {

enum class Sync : bool { no, yes };

// Writes ".NAME.tmp", and then renames it. Throws std::system_error.
void put_file(const Fd& folder, const std::string& name, std::string_view text, mode_t mode, Sync sync);
void put_file(const std::string& path, std::string_view text, mode_t mode, Sync sync);

Fd open_folder(const std::string& path);

// Replaces the text of an existing file. Its owner, its mode and symbolic links to it are kept.
void replace_file(const std::string& path, std::string_view text);

}  // namespace jobperf::os
