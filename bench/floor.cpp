// The least that a sampler can do: `floor FILE...` wakes five times a second and rereads the first file. Once
// a second it rereads the others too, and writes one record of 64 bytes.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <span>

int main(int argc, char** argv) {
  constexpr size_t record_bytes = 64;
  constexpr unsigned wakes_a_second = 5;
  const auto paths = std::span(argv, static_cast<size_t>(argc)).subspan(1);
  std::array<int, 7> files{};
  if (paths.empty() || paths.size() > files.size()) {
    (void)std::fputs("usage: floor FILE... (at most 7)\n", stderr);
    return 2;
  }
  for (size_t index = 0; index < paths.size(); ++index) files.at(index) = open(paths[index], O_RDONLY);
  const int output = open("/dev/null", O_WRONLY);
  std::array<char, 8192> buffer{};
  for (unsigned wake = 0;; ++wake, usleep(1000000 / wakes_a_second)) {
    const bool samples = wake % wakes_a_second == 0;
    for (size_t index = 0; index < (samples ? paths.size() : 1); ++index) {
      if (pread(files.at(index), buffer.data(), buffer.size(), 0) >= 0) continue;
      std::perror(paths[index]);
      return 1;
    }
    if (samples && write(output, buffer.data(), record_bytes) < 0) return 1;
  }
}
