#include "store/journal_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/identity.hpp"
#include "store/journal_format.hpp"

namespace jobperf::store {
namespace {

// Over NFS, this is where a full disk shows.
void sync_file(const os::Fd& file, const std::string& folder) {
  if (file && fdatasync(file.get()) != 0 && errno != EINVAL && errno != ENOSYS)
    os::throw_errno("cannot write in " + folder);
}

}  // namespace

void JournalFile::append(const std::string& name_start, const std::vector<JournalEntry>& entries) {
  // A reader removes a journal whose writer has long been silent, as in a suspended job. Start another then.
  if (!file_ || !os::exists(folder_ + "/" + name_)) create(name_start);
  std::string bytes;
  for (const auto& [frame, standing_key] : entries) {
    bytes += frame;
    if (!standing_key.empty()) standing_[standing_key] = frame;
  }
  write(bytes);
}

void JournalFile::create(const std::string& name_start) {
  os::make_private_folders(folder_);
  name_ = name_start + os::random_hex(8) + std::string(journal_suffix);
  file_ = os::Fd(
      open((folder_ + "/" + name_).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, os::private_file_mode));
  if (!file_) os::throw_errno("cannot write in " + folder_);
  size_ = 0;
  std::string bytes = journal_start(interval_seconds_);
  for (const auto& [key, frame] : standing_) bytes += frame;
  write(bytes);
}

void JournalFile::write(const std::string& bytes) {
  if (!os::write_all(file_.get(), bytes)) os::throw_errno("cannot write in " + folder_);
  size_ += bytes.size();
  if (!sync_time_) sync_time_ = std::max(os::now(), last_sync_time_ + sync_interval_seconds);
}

// A busy disk takes seconds, and the samples that waited for it would die with the job.
void JournalFile::sync() {
  if (syncing_.valid() && syncing_.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) {
    sync_time_ = os::now() + 1;
    return;
  }
  sync_time_.reset();
  last_sync_time_ = os::now();
  if (syncing_.valid()) syncing_.get();
  syncing_ = std::async(sync_file, os::Fd(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)), folder_);
}

void JournalFile::close() {
  if (!file_) return;
  write(frame_record({.type = RecordType::closing}));
  if (syncing_.valid()) syncing_.get();
  sync_file(file_, folder_);
  file_.close();
}

}  // namespace jobperf::store
