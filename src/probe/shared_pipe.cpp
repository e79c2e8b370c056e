#include "probe/shared_pipe.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace jobperf::probe {

SharedPipe::SharedPipe(int stream, std::string name)
    : stream_(stream), name_(std::move(name)), was_shared_(has_lasting_writer()) {}

std::optional<SharedPipe> SharedPipe::of(int stream) {
  struct stat status{};
  if (fstat(stream, &status) != 0 || (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)))
    return std::nullopt;
  return SharedPipe(stream,
                    os::read_link(Procfs().path(getpid(), "fd/" + std::to_string(stream))).value_or(""));
}

std::string SharedPipe::descriptor_of(int pid, bool writes) const {
  if (pid == getpid()) return "";
  for (const auto& descriptor : os::list_names(procfs_.path(pid, "fd"))) {
    // The link's mode tells how the descriptor was opened.
    std::string path = procfs_.path(pid, "fd/" + descriptor);
    struct stat link{};
    if (os::read_link(path) != name_ || lstat(path.c_str(), &link) != 0 ||
        ((link.st_mode & S_IWUSR) != 0) != writes)
      continue;
    if (procfs_.is_monitor(procfs_.stat(pid).value_or(ProcessStat{}))) break;
    return path;
  }
  return "";
}

// A shell that is still setting up our pipeline holds both ends, and closes the writing one first.
bool SharedPipe::has_lasting_writer() const {
  return std::ranges::any_of(procfs_.pids(), [&](int pid) {
    const std::string writer = descriptor_of(pid, true);
    return !writer.empty() && descriptor_of(pid, false).empty() && os::read_link(writer) == name_;
  });
}

std::pair<int, std::string> SharedPipe::find_holder(bool writes) const {
  for (const int pid : procfs_.pids()) {
    if (std::string path = descriptor_of(pid, writes); !path.empty()) return {pid, std::move(path)};
  }
  return {};
}

bool SharedPipe::is_held_up(bool launcher_has_gone, int script_pid) {
  if (has_orphaned_reader_ || (!was_shared_ && !launcher_has_gone) || os::read_link(writer_) == name_)
    return false;
  // A process that starts during one search can be missed, and its parent may have ended by then.
  for (int search = 0; search < 2; ++search) {
    writer_ = find_holder(true).second;
    if (!writer_.empty()) return false;
  }
  // After `(jobperf -w | tee log &)` the reader has no parent of the user's either, and nobody waits for it.
  const auto reader = procfs_.stat(find_holder(false).first);
  has_orphaned_reader_ = reader && reader->pid != script_pid && reader->session != reader->pid &&
                         !os::read_link(procfs_.path(reader->parent, "cwd"));
  return !has_orphaned_reader_;
}

}  // namespace jobperf::probe
