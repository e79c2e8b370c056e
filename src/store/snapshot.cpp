#include "store/snapshot.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "store/error.hpp"
#include "store/job_rows.hpp"
#include "store/rollback_file.hpp"
#include "store/schema.hpp"

namespace jobperf::store {
namespace {

void copy_job(const Connection& source, std::int64_t row, Connection& copy) {
  const std::string takes = "SELECT id FROM jobperf_takes WHERE job = ?";
  const std::string tracks = "SELECT id FROM jobperf_tracks WHERE take IN (" + takes + ")";
  const auto copy_where = [&](const std::string& table, const std::string& condition) {
    copy.insert_all(table, source.query("SELECT * FROM " + table + " WHERE " + condition, row));
  };
  copy_where("jobperf_jobs", "id = ?");
  copy_where("jobperf_merged", "job = ?");
  copy_where("jobperf_takes", "job = ?");
  copy_where("jobperf_tracks", "take IN (" + takes + ")");
  copy_where("jobperf_chunks", "track IN (" + tracks + ")");
  copy_where("jobperf_journals", "name IN (SELECT journal FROM jobperf_takes WHERE job = ?)");
}

void copy_requested(const Connection& source, const SnapshotRequest& request, Connection& copy) {
  if (format_version(source) < migrations().size() || has_clemsons_tables(source) || request.job_ids.empty())
    return copy.copy_from(source);
  migrate(copy);
  copy.transaction([&] {
    for (const std::int64_t row : rows_named(source, request.job_ids)) copy_job(source, row, copy);
    for (const auto& name : request.journals)
      copy.insert_all("jobperf_journals",
                      source.query("SELECT * FROM jobperf_journals WHERE name = ?", name));
  });
}

class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code no_such_folder;
    const auto parent = std::filesystem::temp_directory_path(no_such_folder);
    path_ = (no_such_folder ? "/tmp" : parent) / "jobperf-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) throw StoreError(Trouble::unwritable, path_, os::error_text(errno));
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string add_copy(const std::string& original, const std::string& name) const {
    std::string copy = path_ + "/" + name;
    std::error_code error;
    if (!std::filesystem::copy_file(original, copy, error))
      throw StoreError(Trouble::unreadable, original, "no temporary copy can be made: " + error.message());
    chmod(copy.c_str(), os::private_file_mode);
    return copy;
  }

 private:
  std::string path_;
};

// Its writer may have been killed. Only the owner may undo the transaction in the file itself.
void copy_undone(const SnapshotRequest& request, Connection& copy) {
  const ScratchFolder folder;
  folder.add_copy(rollback_path(request.database_path), rollback_path("copy"));
  copy_requested(Connection(folder.add_copy(request.database_path, "copy"), true, nullptr), request, copy);
}

std::shared_ptr<Database> copy_of(const SnapshotRequest& request, bool needs_undoing) {
  auto copy = std::make_unique<Connection>(request.place);
  if (inspect_database(request.database_path)) {
    needs_undoing ? copy_undone(request, *copy)
                  : copy_requested(Connection::without_locks(request.database_path), request, *copy);
  }
  return std::make_shared<Database>(request.database_path, std::move(copy));
}

}  // namespace

// The file is opened, since only that makes an NFS client ask the server instead of its cache.
std::string stamp_of(const std::string& database_path) {
  constexpr size_t header_bytes = 100;  // with SQLite's count of commits
  const bool half_written = is_half_written(database_path);
  const os::Fd file(open(database_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string header(header_bytes, '\0');
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || read(file.get(), header.data(), header.size()) < 0)
    return "";
  return fmt::format("{} {} {} {} {} {}", half_written, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, header);
}

Snapshot take_snapshot(const SnapshotRequest& request) {
  constexpr double pause_seconds = 0.02;
  constexpr int pauses_before_undoing = 5;  // a writer that lives will usually have finished by then
  const std::string& path = request.database_path;
  const double deadline = os::now() + request.patience_seconds;
  std::string stamp = stamp_of(path);
  for (int quiet_pauses = 0;;) {
    const bool needs_undoing = is_half_written(path);
    if (!needs_undoing || quiet_pauses >= pauses_before_undoing) {
      try {
        auto copy = copy_of(request, needs_undoing);
        if (stamp_of(path) == stamp) return {std::move(copy), stamp};
      } catch (const StoreError&) {
        if (stamp_of(path) == stamp) throw;
      }
    }
    os::wait_readable({}, pause_seconds);
    const std::string before = std::exchange(stamp, stamp_of(path));
    quiet_pauses = stamp == before ? quiet_pauses + 1 : 0;
    if (quiet_pauses == 0 && os::now() >= deadline)
      throw StoreError(Trouble::busy, path, "it keeps changing");
  }
}

}  // namespace jobperf::store
