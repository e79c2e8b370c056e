#include "cli/database.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/output.hpp"
#include "os/background_call.hpp"
#include "os/system.hpp"

namespace jobperf::cli {
namespace {

// Longer than it takes for a dead holder's lock to go stale.
constexpr double load_patience_seconds = 90;
constexpr double report_patience_seconds = 3;

std::string database_path(const Arguments& arguments) {
  std::string path = arguments.database_path.empty() ? "~/.local/share/jobstats.db" : arguments.database_path;
  if (path.starts_with("~/")) path.replace(0, 1, os::home_folder());  // no shell expands -record-db=~/x
  return path;
}

}  // namespace

FoundRecordings find_if_readable(const Arguments& arguments,
                                 const std::function<std::vector<Recording>(store::Store&)>& find) {
  os::BackgroundCall<FoundRecordings> call([path = database_path(arguments), find] {
    try {
      const auto store = std::make_shared<store::Store>(path, report_patience_seconds);
      return FoundRecordings{store, find(*store)};
    } catch (const std::exception& error) {
      complain(fmt::format("Recordings are left out: {}", error.what()));
      return FoundRecordings();
    }
  });
  call.start();
  auto found = call.result(arguments.scheduler.timeout_seconds);
  if (!found)
    complain(fmt::format("Recordings are left out: {} takes too long to read; -load waits for it.",
                         database_path(arguments)));
  return std::move(found).value_or(FoundRecordings());
}

Recordings recordings_since(const Arguments& arguments, std::optional<double> time, bool are_needed) {
  if (are_needed) return Recordings(open_store(arguments)->find_since(time.value_or(0)));
  auto found = find_if_readable(arguments, [time](store::Store& store) {
    std::ranges::for_each(store.fold(), complain);
    return store.find_since(time.value_or(0));
  });
  return Recordings(std::move(found.recordings));
}

std::shared_ptr<store::Store> open_store(const Arguments& arguments) {
  auto store = std::make_shared<store::Store>(database_path(arguments), load_patience_seconds);
  std::ranges::for_each(store->fold(), complain);
  return store;
}

bool is_chosen(const Arguments& arguments, const std::string& cluster, std::optional<double> start_time) {
  const std::string& wanted = arguments.scheduler.cluster;
  return (wanted.empty() || cluster.empty() || cluster == wanted) &&
         format_local_time(start_time.value_or(0)).starts_with(arguments.started);
}

std::unique_ptr<store::Recorder> start_recorder(const Arguments& arguments) {
  if (!arguments.record) return nullptr;
  return std::make_unique<store::Recorder>(database_path(arguments), arguments.rate_seconds, complain);
}

}  // namespace jobperf::cli
