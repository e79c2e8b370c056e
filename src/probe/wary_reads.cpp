#include "probe/wary_reads.hpp"

#include <algorithm>
#include <utility>

#include "model/text.hpp"
#include "os/background_call.hpp"
#include "os/file.hpp"
#include "os/time_slices.hpp"

namespace jobperf::probe {
namespace {

WaryReads*& wary_reads_of_this_thread() {
  thread_local WaryReads* reads = nullptr;
  return reads;
}

// Reading `status` takes none of the process's locks.
std::string status_field(const std::string& folder, std::string_view heading) {
  const std::string status = os::read_file(folder + "status").value_or("");
  const size_t at = status.find(heading);
  auto rest = std::string_view(status).substr(at == std::string::npos ? status.size() : at + heading.size());
  return std::string(rest.substr(0, rest.find_first_of(" \t\n")));
}

std::string owner_of_process(const std::string& folder) {
  return status_field(folder, "\nUid:\t");
}

}  // namespace

class WaryReads::Helper {
 public:
  struct Answer {
    std::string text;
    double cpu_seconds = 0;
  };

  std::optional<Answer> read(std::string path) {
    constexpr double patience_seconds = 0.5;
    *path_ = std::move(path);
    call_.start();
    call_.result(patience_seconds);
    return is_busy() ? std::nullopt : call_.result(0);
  }
  bool is_busy() const { return call_.busy_seconds() > 0; }

 private:
  std::shared_ptr<std::string> path_ = std::make_shared<std::string>();
  os::BackgroundCall<Answer> call_{[path = path_] {
    const double before = os::thread_cpu_seconds();
    if (thread_local bool is_new = true; std::exchange(is_new, false)) os::ask_for_short_time_slices();
    std::string text = os::read_file(*path).value_or("");
    return Answer{std::move(text), os::thread_cpu_seconds() - before};
  }};
};

WaryReads::WaryReads() {
  wary_reads_of_this_thread() = this;
}

WaryReads::~WaryReads() {
  if (of_this_thread() == this) wary_reads_of_this_thread() = nullptr;
}

WaryReads* WaryReads::of_this_thread() {
  return wary_reads_of_this_thread();
}

// Any thread may hold the lock on a process's memory. The one on exec is held by a process that is itself
// asleep, so the far more frequent reads that need it are handed over only then.
WaryReads::Lock WaryReads::lock_in_the_way(const std::string& folder, std::string_view name) {
  if (name == "cmdline" || name == "environ" || contains(name, "maps")) return Lock::memory;
  if (!name.ends_with("stat") && !name.ends_with("io")) return Lock::none;
  if (name == "stat" || folder != last_folder_) {
    last_folder_ = folder;
    last_sleeps_deeply_ = status_field(folder, "\nState:\t") == "D";
  }
  return last_sleeps_deeply_ ? Lock::exec : Lock::none;
}

// A dead file system stops all of a job's processes, and each would cost a thread and a wait.
bool WaryReads::is_hopeless(const std::string& folder, Lock lock) {
  constexpr long most_for_a_user = 4;
  if (stuck_reads() == 0) return false;
  const auto is_the_same = [&](const Stuck& stuck) { return stuck.folder == folder && stuck.lock == lock; };
  return std::ranges::any_of(stuck_, is_the_same) ||
         std::ranges::count(stuck_, owner_of_process(folder), &Stuck::owner) >= most_for_a_user;
}

std::optional<std::string> WaryReads::read(const std::string& folder, std::string_view name) {
  std::string path = folder + std::string(name);
  const Lock lock = lock_in_the_way(folder, name);
  if (lock == Lock::none) return os::read_file(path).value_or("");
  if (is_hopeless(folder, lock)) return std::nullopt;
  if (!helper_) helper_ = std::make_unique<Helper>();
  if (auto answer = helper_->read(std::move(path))) {
    helpers_cpu_seconds_ += answer->cpu_seconds;
    return std::move(answer->text);
  }
  stuck_.push_back({std::move(helper_), folder, lock, owner_of_process(folder)});
  return std::nullopt;
}

size_t WaryReads::stuck_reads() {
  std::erase_if(stuck_, [](const Stuck& stuck) { return !stuck.helper->is_busy(); });
  return stuck_.size();
}

double reading_cpu_seconds() {
  const WaryReads* reads = WaryReads::of_this_thread();
  return os::thread_cpu_seconds() + (reads == nullptr ? 0 : reads->helpers_cpu_seconds());
}

}  // namespace jobperf::probe
