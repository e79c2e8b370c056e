// Preloaded, it makes fcntl locks behave as on some shared file systems: with $FCNTL_LOCKS set to "fail" they
// fail, and otherwise they succeed and lock nothing.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string_view>

extern "C" int broken_fcntl(int fd, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (command != F_SETLK && command != F_SETLKW && command != F_GETLK) {
    return static_cast<int>(syscall(SYS_fcntl, fd, command, argument));
  }
  if (const char* mode = std::getenv("FCNTL_LOCKS"); mode != nullptr && std::string_view(mode) == "fail") {
    errno = ENOLCK;
    return -1;
  }
  if (command == F_GETLK) static_cast<flock*>(argument)->l_type = F_UNLCK;
  return 0;
}
