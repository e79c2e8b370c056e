#include "store/error.hpp"

#include <fmt/core.h>

#include <array>

namespace jobperf::store {
namespace {

struct Wording {
  const char* cause;
  const char* next_step;
};

// In the order of Trouble.
constexpr auto wordings = std::to_array<Wording>({
    {"{} is not a jobperf database ({}), and was left untouched", "name another with -record-db"},
    {"{} was written by a newer jobperf ({}), and was left untouched",
     "use that version, or another -record-db"},
    {"{} is damaged ({}), and was left untouched",
     "restore it from a backup, or move it aside to start anew; its other jobs may still load"},
    {"{} is busy ({})", "try again in a moment"},
    {"{} cannot be written ({})", "make room or allow it, or name another with -record-db"},
    {"{} cannot be read ({})", "check the path after -record-db and its permissions"},
    {"{} is another user's ({}), and was left untouched",
     "run this as that user, or name another with -record-db"},
    {"{} is half written, as a deletion on a full disk was cut short ({})",
     "run 'jobperf recordings' on the host in that name to undo it, or remove the link if that file is lost, "
     "which may leave damage"},
});

std::string cause_of(Trouble trouble, const std::string& path, const std::string& detail) {
  return fmt::format(fmt::runtime(wordings.at(static_cast<size_t>(trouble)).cause), path, detail);
}

}  // namespace

StoreError::StoreError(Trouble trouble, const std::string& path, const std::string& detail)
    : Error(cause_of(trouble, path, detail) + "; " + wordings.at(static_cast<size_t>(trouble)).next_step +
            "."),
      trouble_(trouble),
      cause_(cause_of(trouble, path, detail)) {}

}  // namespace jobperf::store
