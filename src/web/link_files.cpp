#include "web/link_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/identity.hpp"
#include "os/system.hpp"

namespace jobperf::web {
namespace {

constexpr double touch_pause_seconds = 30;
constexpr double silent_seconds = 150;  // NFS may show a touch a minute late
constexpr double litter_seconds = 7 * 86400;
constexpr std::chrono::seconds home_patience(2);

std::string links_folder() {
  return os::home_folder() + "/.local/state/jobperf/pages";
}

// Most servers are killed with their jobs, so this removes stale files. Returns the age of one that it keeps.
std::optional<double> age_unless_swept(const std::string& folder, const std::string& name) {
  const std::string path = folder + "/" + name;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const double age = os::system_time() - static_cast<double>(status.st_mtime);
  const auto liveness = os::liveness_of(name);
  if (liveness == os::Liveness::alive || (liveness == os::Liveness::unknown && age < litter_seconds))
    return age;
  unlink(path.c_str());
  return std::nullopt;
}

void sweep_some(const std::string& folder) {
  constexpr size_t most_looked_at = 8;
  const auto names = os::list_names(folder);
  const size_t first = std::hash<std::string>()(os::random_hex(4));
  for (size_t count = 0; count < std::min(most_looked_at, names.size()); ++count) {
    age_unless_swept(folder, names[((first % names.size()) + count) % names.size()]);
  }
}

void write_privately(const std::string& path, const std::string& text) {
  const os::Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, os::private_file_mode));
  if (!file) os::throw_errno("cannot write " + path);
  if (os::audience_of(file.get()) != os::Audience::owner) throw Error(path + " cannot be made private");
  if (!os::write_all(file.get(), text)) os::throw_errno("cannot write " + path);
}

}  // namespace

struct LinkFile::Shared {
  std::promise<std::string> problem;
  std::promise<void> removed;
  os::Wakeup ending;

  void keep(const std::string& text) {
    const std::string folder = links_folder();
    const std::string path = folder + "/" + os::new_process_token();
    try {
      os::make_private_folders(folder);
      write_privately(path, text);
      problem.set_value("");
    } catch (const std::exception& error) {
      unlink(path.c_str());
      return problem.set_value(error.what());
    }
    sweep_some(folder);
    while (!os::wait_readable({ending.fd()}, touch_pause_seconds).front())
      utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    unlink(path.c_str());
    removed.set_value();
  }
};

LinkFile::LinkFile(const PostedLink& link) : shared_(std::make_shared<Shared>()) {
  const std::string text = join(
      {join(link.job_ids, " "), link.cluster, link.ends_with_job ? "job" : "own", link.link, link.tunnel},
      "\n");
  auto problem = shared_->problem.get_future();
  std::thread([shared = shared_, text] { shared->keep(text); }).detach();
  if (problem.wait_for(home_patience) != std::future_status::ready) return;
  if (const std::string reason = problem.get(); !reason.empty()) throw Error(reason);
}

LinkFile::~LinkFile() {
  shared_->ending.notify();
  shared_->removed.get_future().wait_for(home_patience);
}

PostedLink read_link_file(const std::string& path) {
  constexpr size_t largest_bytes = 16U << 20U;
  std::string text;
  try {
    text = os::read_ordinary_file(path, largest_bytes);
  } catch (const std::runtime_error&) {
    return {};
  }
  std::string_view rest = text;
  const auto ids = split(take_until(rest, '\n'), ' ');
  return {{ids.begin(), ids.end()},
          std::string(take_until(rest, '\n')),
          take_until(rest, '\n') == "job",
          std::string(take_until(rest, '\n')),
          std::string(rest)};
}

std::vector<PostedLink> posted_links() {
  const std::string folder = links_folder();
  std::multimap<double, PostedLink> by_age;
  for (const auto& name : os::list_names(folder)) {
    const auto age = age_unless_swept(folder, name);
    const bool is_alive = os::liveness_of(name) == os::Liveness::alive;
    if (!age || (!is_alive && *age > silent_seconds)) continue;
    by_age.emplace(*age, read_link_file(std::string(folder).append("/").append(name)))
        ->second.is_certainly_served = is_alive;
  }
  std::vector<PostedLink> links;
  links.reserve(by_age.size());
  for (auto& [age, link] : by_age) links.push_back(std::move(link));
  return links;
}

}  // namespace jobperf::web
