// A workload of known size. It does what its arguments say, in their order:
//
//   memory=MIB   touch that much and keep it      free         give it back
//   cpu=SECONDS  compute until the process has used that much CPU time in all
//   fork=N       become N processes that share the memory; the copies only wait
//   threads=N    become N threads; the copies only wait
//   write=MIB    write that much to stdout        read         read stdin to its end
//   huge=MIB     the same as memory, in huge pages if it can
//   map=PASSES   map stdin, a file, and touch all of it so many times
//   ready        print "ready" on stderr          sleep=SECONDS
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr size_t mib = size_t{1} << 20U;

void wait_for_ever() {
  for (;;) pause();
}

void compute_until(double cpu_seconds) {
  volatile unsigned counter = 0;
  while (static_cast<double>(std::clock()) / CLOCKS_PER_SEC < cpu_seconds) {
    for (int i = 0; i < 100000; ++i) counter = counter + 1;
  }
}

void fork_waiting_copy() {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  wait_for_ever();
}

class Load {
 public:
  bool perform(const std::string& action, double amount) {
    const auto count = static_cast<size_t>(amount);
    if (action == "memory") return hold(count * mib);
    if (action == "huge") return hold_in_huge_pages(count * mib);
    if (action == "map") return map_input(count);
    if (action == "free") return munmap(memory_, bytes_) == 0;
    if (action == "ready") return std::fputs("ready\n", stderr) >= 0;
    if (action == "write") return write_out(count * mib);
    if (action == "cpu") {
      compute_until(amount);
    } else if (action == "sleep") {
      std::this_thread::sleep_for(std::chrono::duration<double>(amount));
    } else if (action == "fork") {
      for (size_t i = 1; i < count; ++i) fork_waiting_copy();
    } else if (action == "threads") {
      for (size_t i = 1; i < count; ++i) std::thread(wait_for_ever).detach();
    } else if (action == "read") {
      while (read(STDIN_FILENO, block_.data(), block_.size()) > 0) {
      }
    } else {
      return false;
    }
    return true;
  }

 private:
  bool hold(size_t bytes) {
    bytes_ = bytes;
    memory_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return memory_ != MAP_FAILED;
  }

  bool hold_in_huge_pages(size_t bytes) {
    bytes_ = bytes;
    memory_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory_ == MAP_FAILED) return false;
    madvise(memory_, bytes, MADV_HUGEPAGE);
    std::memset(memory_, 1, bytes);
    return true;
  }

  bool map_input(size_t passes) {
    constexpr size_t page_bytes = 4096;
    bytes_ = static_cast<size_t>(lseek(STDIN_FILENO, 0, SEEK_END));
    memory_ = mmap(nullptr, bytes_, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
    if (memory_ == MAP_FAILED) return false;
    const std::span file(static_cast<const volatile char*>(memory_), bytes_);
    for (size_t offset = 0; offset < passes * bytes_; offset += page_bytes)
      block_.front() = file[offset % bytes_];
    return true;
  }

  bool write_out(size_t bytes) {
    for (size_t done = 0; done < bytes; done += block_.size()) {
      if (write(STDOUT_FILENO, block_.data(), block_.size()) < 0) return false;
    }
    return true;
  }

  void* memory_ = nullptr;
  size_t bytes_ = 0;
  std::vector<char> block_ = std::vector<char>(mib / 16, 'x');
};

}  // namespace

int main(int argc, char** argv) {
  Load load;
  for (const std::string& argument : std::vector<std::string>(argv + 1, argv + argc)) {
    const size_t equals = argument.find('=');
    const double amount = equals == std::string::npos ? 0 : std::stod(argument.substr(equals + 1));
    if (!load.perform(argument.substr(0, equals), amount)) {
      std::perror(argument.c_str());
      return 2;
    }
  }
  return 0;
}
