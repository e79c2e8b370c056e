#pragma once

#include <memory>
#include <string>
#include <vector>

#include "os/fd.hpp"

// Each server leaves its whole link in a private file in the home folder, for `jobperf url`.
namespace jobperf::web {

struct PostedLink {
  std::vector<std::string> job_ids;  // every id by which the job can be named
  std::string cluster;
  bool ends_with_job = false;
  std::string link;
  std::string tunnel;
  bool is_certainly_served = false;  // not stored: posted_links() sets it
};

// Touches the file from a thread of its own, to show that the server lives, and removes it at the end.
class LinkFile {
 public:
  // Throws Error if it cannot be written, or is not private. Like the destructor, it waits only briefly.
  explicit LinkFile(const PostedLink& link);
  LinkFile(const LinkFile&) = delete;
  LinkFile& operator=(const LinkFile&) = delete;
  ~LinkFile();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// It names no job if the file cannot be read, or is larger than 16 MiB.
PostedLink read_link_file(const std::string& path);

// Newest first, without those whose servers are known to be gone.
std::vector<PostedLink> posted_links();

}  // namespace jobperf::web
