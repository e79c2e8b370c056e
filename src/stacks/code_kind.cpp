#include "stacks/code_kind.hpp"

#include <algorithm>
#include <initializer_list>
#include <ranges>

namespace jobperf::stacks {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_in_c_library(const Frame& frame) {
  return starts_with_any(frame.file,
                         {"libc.", "libc-", "libpthread", "librt", "ld-", "[vdso", "libm.", "libm-"});
}

// Empty for any other function.
std::string_view mpi_call_of(const Frame& frame) {
  const std::string_view name = frame.function.substr(frame.function.starts_with("PMPI_") ? 1 : 0);
  return name.starts_with("MPI_") ? name : "";
}

// Not UCX or libfabric alone, which NCCL and others use too.
bool is_in_mpi(const Frame& frame) {
  return !mpi_call_of(frame).empty() ||
         starts_with_any(frame.file, {"libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal", "mca_"});
}

bool is_in_openmp(const Frame& frame) {
  return starts_with_any(frame.file, {"libgomp", "libomp.", "libiomp", "libnvomp"}) ||
         starts_with_any(frame.function, {"gomp_", "GOMP_", "__kmp"});
}

bool waits_for_a_thread(const Frame& frame) {
  return starts_with_any(frame.function,
                         {"blas_thread_server", "exec_blas_async_wait", "tMPI_", "pthread_spin_lock",
                          "pthread_barrier_wait", "pthread_cond_", "__lll_lock"});
}

std::string_view plain_name(std::string_view function) {
  for (const std::string_view start : {"__libc_", "__"}) {
    if (function.starts_with(start)) return function.substr(start.size());
  }
  return function;
}

bool reads_or_writes(const Frame& frame) {
  return is_in_c_library(frame) &&
         starts_with_any(plain_name(frame.function), {"read", "write", "pread", "pwrite", "fsync",
                                                      "fdatasync", "open", "close", "lseek"});
}

// The C library's routines for copying have no public names, and nor do the helpers of its `poll`.
bool moves_data(std::span<const Frame> frames) {
  const Frame& leaf = frames.front();
  const bool is_unnamed_routine = leaf.file.starts_with("libc") && is_in_c_library(leaf) &&
                                  leaf.function.empty() && frames.size() > 1 && !is_in_c_library(frames[1]);
  return is_unnamed_routine ||
         starts_with_any(plain_name(leaf.function), {"memcpy", "memmove", "process_vm_", "writev", "send"});
}

// Open MPI does that through libevent, which copies its list of sockets each time.
bool polls_sockets(const Frame& frame) {
  return frame.file.starts_with("libevent") || frame.function.starts_with("opal_libevent") ||
         (is_in_c_library(frame) &&
          starts_with_any(plain_name(frame.function), {"poll", "ppoll", "epoll_", "select"}));
}

// The innermost function of the program or its libraries.
std::string_view computing_name(std::span<const Frame> own) {
  const auto named = std::ranges::find_if(
      own, [&](const Frame& frame) { return !frame.function.empty() || frame.file != own.front().file; });
  if (named == own.end() || named->file != own.front().file || named->function == "_start")
    return own.front().file.empty() ? "code made at run time" : own.front().file;
  return named->function;
}

}  // namespace

Code code_of(const StackSample& sample) {
  const auto frames = sample.frames;
  if (std::ranges::any_of(frames, is_in_mpi)) {
    std::string_view call;
    for (const Frame& frame : frames) {
      if (!mpi_call_of(frame).empty()) call = mpi_call_of(frame);
    }
    if (call.starts_with("MPI_File_")) return {CodeKind::io};
    if (std::ranges::any_of(frames, polls_sockets)) return {CodeKind::mpi_poll, call};
    return {moves_data(frames) ? CodeKind::mpi_transfer : CodeKind::mpi, call};
  }
  const std::span<const Frame> own(std::ranges::find_if_not(frames, is_in_c_library), frames.end());
  if (!own.empty() && is_in_openmp(own.front())) return {CodeKind::openmp_wait};
  if (waits_for_a_thread(frames.front()) || (!own.empty() && waits_for_a_thread(own.front())))
    return {CodeKind::thread_wait};
  if (own.empty()) return {};
  if (reads_or_writes(frames.front())) return {CodeKind::io};
  return {std::ranges::any_of(own, is_in_openmp) ? CodeKind::parallel : CodeKind::serial,
          computing_name(own)};
}

}  // namespace jobperf::stacks
