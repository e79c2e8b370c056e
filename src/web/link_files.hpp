#pragma once

#include <memory>
#include <string>
#include <vector>

#include "os/fd.hpp"

// Each server leaves its whole link in a private file in the home folder, for `jobperf url`.
namespace jobperf::web {

struct PostedLink {
  std::vector<std::string> job_ids;  // all that name the job
  std::string cluster;
  bool ends_with_job = false;
  std::string link;
  std::string tunnel;
  bool is_certainly_served = false;  // found out by the reader
};

// Keeps the file fresh from a thread of its own, and removes it at the end.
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

// Newest first, without those whose servers are known to be gone.
std::vector<PostedLink> posted_links();

}  // namespace jobperf::web
