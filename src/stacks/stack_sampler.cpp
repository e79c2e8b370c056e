#include "stacks/stack_sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <vector>

#include "model/text.hpp"
#include "os/file.hpp"
#include "stacks/code_map.hpp"
#include "stacks/sample_ring.hpp"
#include "stacks/unwinder.hpp"

namespace jobperf::stacks {
namespace {

// A user may lock about half a MiB for each CPU. The more threads share a CPU, the fewer samples each of them
// makes.
size_t ring_bytes_after(size_t rings) {
  constexpr size_t most_large_rings = 32;
  static const auto cpus = static_cast<size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  if (rings < std::min(cpus, most_large_rings)) return size_t{128} * 1024;
  return rings < 4 * cpus ? size_t{64} * 1024 : size_t{32} * 1024;
}

std::string sampling_refusal(int error) {
  if (error == ESRCH) return "the thread has ended";
  if (error == ENOBUFS) return "the limit on locked memory allows no more threads to be sampled";
  if (error == ENOSYS || error == ENOENT || error == ENODEV || error == EOPNOTSUPP) {
    return "this kernel cannot sample stacks";
  }
  if (error != EACCES && error != EPERM)
    return "perf_event_open failed: " + lower_case(os::error_text(error));
  const auto level = parse_integer(trim(os::read_file("/proc/sys/kernel/perf_event_paranoid").value_or("")));
  if (level > 2) return "the site forbids sampling: kernel.perf_event_paranoid is " + std::to_string(*level);
  return "the process is protected, or a security policy forbids sampling";
}

}  // namespace

struct StackSampler::State {
  struct Thread {
    int pid = 0;
    SampleRing ring;
  };

  CodeFiles files;
  Unwinder unwinder;
  std::map<int, CodeMap> processes;
  std::map<int, Thread> threads;
  std::vector<char> record;
  std::vector<CodePlace> places;
  std::vector<Frame> frames;

  StackSample sample_of(const Snapshot& snapshot, int pid, int thread) {
    const bool is_whole = unwinder.unwind(snapshot, processes.at(pid), thread, places);
    files.trim_names();
    frames.clear();
    for (const auto& place : places) {
      frames.push_back({.function = place.elf != nullptr ? files.function_at(*place.file, place.address) : "",
                        .file = place.file != nullptr ? place.file->name : ""});
    }
    return {pid, thread, frames, follows_system_call(places.front()), is_whole};
  }
};

StackSampler::StackSampler() : state_(std::make_unique<State>()) {}

StackSampler::~StackSampler() = default;

std::string StackSampler::watch(int pid, int thread) {
  constexpr size_t most_threads = 256;
  auto& threads = state_->threads;
  if (threads.contains(thread)) return "";
  if (thread <= 0) return sampling_refusal(ESRCH);  // to the kernel, 0 is the caller
  if (threads.size() >= most_threads) return "too many threads to sample them all";
  const size_t ring_bytes = ring_bytes_after(threads.size());
  auto& added = threads[thread];
  added.pid = pid;
  if (const int error = added.ring.open(thread, samples_a_second, ring_bytes); error != 0) {
    threads.erase(thread);
    return sampling_refusal(error);
  }
  // After the ring is open, so that the ring tells of whatever the list lacks.
  state_->processes.try_emplace(pid, state_->files, thread);
  return "";
}

void StackSampler::forget(int thread) {
  auto& threads = state_->threads;
  const auto found = threads.find(thread);
  if (found == threads.end()) return;
  const int pid = found->second.pid;
  threads.erase(found);
  const auto is_sibling = [&](const auto& other) { return other.second.pid == pid; };
  if (std::ranges::none_of(threads, is_sibling)) state_->processes.erase(pid);
}

void StackSampler::drain(const std::function<void(const StackSample&)>& take) {
  using Kind = RingRecord::Kind;
  constexpr int most_records =
      4096;  // more than a ring holds, so that only a thread that keeps adding is cut off
  for (auto& [id, thread] : state_->threads) {
    auto& code = state_->processes.at(thread.pid);
    for (int taken = 0; taken < most_records; ++taken) {
      const auto record = thread.ring.next(state_->record);
      if (record.kind == Kind::none) break;
      if (record.kind == Kind::sample) take(state_->sample_of(record.snapshot, thread.pid, id));
      if (record.kind == Kind::new_code) code.add(record.range);
      if (record.kind == Kind::exec) code.clear();
      if (record.kind == Kind::loss) code.refresh(id);
    }
  }
}

}  // namespace jobperf::stacks
