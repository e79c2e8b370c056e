// The least that a sampler can do: `floor FILE...` wakes once a second, rereads each open file, and writes
// one record of 64 bytes.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <span>

int main(int argc, char** argv) {
  constexpr size_t record_bytes = 64;
  const auto paths = std::span(argv, static_cast<size_t>(argc)).subspan(1);
  std::array<int, 7> files{};
  if (paths.empty() || paths.size() > files.size()) {
    (void)std::fputs("usage: floor FILE... (at most 7)\n", stderr);
    return 2;
  }
  for (size_t index = 0; index < paths.size(); ++index) files.at(index) = open(paths[index], O_RDONLY);
  const int output = open("/dev/null", O_WRONLY);
  for (std::array<char, 8192> buffer{};; sleep(1)) {
    for (size_t index = 0; index < paths.size(); ++index) {
      if (pread(files.at(index), buffer.data(), buffer.size(), 0) >= 0) continue;
      std::perror(paths[index]);
      return 1;
    }
    if (write(output, buffer.data(), record_bytes) < 0) return 1;
  }
}
