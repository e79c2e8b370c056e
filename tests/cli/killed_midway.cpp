// Preloaded, it kills the process just before its Nth change to a file, where N is $KILLED_AT.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

void count_a_change() {
  static const char* const given = std::getenv("KILLED_AT");
  static long left = given == nullptr ? 0 : std::strtol(given, nullptr, 10);
  if (--left == 0) kill(getpid(), SIGKILL);
}

}  // namespace

// The linker gives them the names of libc's functions.
extern "C" {

ssize_t counted_pwrite64(int fd, const void* bytes, size_t size, off_t offset) {
  constexpr off_t page_bytes = 4096;
  if (offset % page_bytes == 0) count_a_change();  // this leaves out most writes to SQLite's rollback file
  return syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int counted_ftruncate64(int fd, off_t size) {
  count_a_change();
  return static_cast<int>(syscall(SYS_ftruncate, fd, size));
}

int counted_unlink(const char* path) {
  count_a_change();
  return unlinkat(AT_FDCWD, path, 0);
}

int counted_symlink(const char* target, const char* path) {
  count_a_change();
  return symlinkat(target, AT_FDCWD, path);
}
}
