#include "store/journal_writer.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "store/journal_format.hpp"
#include "store/store.hpp"

namespace jobperf::store {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr double write_patience_seconds = 0.5;
constexpr double start_patience_seconds = 2;
constexpr double end_patience_seconds = 6;
constexpr double fold_lock_patience_seconds = 2;
constexpr double gathering_seconds = 0.05;
constexpr size_t most_gathered_bytes = 256U << 10U;
constexpr size_t most_waiting_bytes = 8U << 20U;
// A longer one is left to a reader, whose time is not the job's.
constexpr size_t longest_own_fold_bytes = 32U << 20U;

}  // namespace

class JournalWriter::Shared {
 public:
  Shared(Warn warn, MakeRow make_row) : warn_(std::move(warn)), make_row_(make_row) {}

  std::atomic<bool> may_fold = true;

  void serve(const std::string& typed_path, double interval_seconds) {
    try {
      const std::string path = os::resolve_path(typed_path);
      const bool can_fold = check_database(path);
      JournalFile file(journal_folder(path), interval_seconds);
      write_until_closing(file);
      file.close();
      if (can_fold && may_fold && file.size() > 0 && file.size() <= longest_own_fold_bytes)
        fold(path, file.name());
    } catch (const StoreError& error) {
      warn("Nothing is recorded: " + std::string(error.what()));
    } catch (const std::exception& error) {
      warn("Recording has stopped (" + std::string(error.what()) +
           "); what was stored is kept, and the job goes on.");
    }
    const std::scoped_lock lock(mutex_);
    has_stopped_ = true;
    waiting_.clear();
    changed_.notify_all();
  }

  void await_start() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, Seconds(start_patience_seconds), [&] { return has_stopped_ || !busy_since_; });
  }

  void append(const std::string& name_start, JournalEntry entry, Urgency urgency) {
    std::unique_lock lock(mutex_);
    if (has_stopped_) return;
    if (waiting_bytes_ > most_waiting_bytes && entry.standing_key.empty()) {
      lock.unlock();
      return warn("The recording's file system does not answer; samples are lost until it does.");
    }
    if (name_start_.empty()) name_start_ = name_start;
    waiting_bytes_ += entry.frame.size() + sizeof(entry);
    waiting_.push_back(std::move(entry));
    if (urgency == Urgency::now || waiting_bytes_ > most_gathered_bytes) {
      await_writing(lock);
    } else if (waiting_.size() == 1) {
      changed_.notify_all();
    }
  }

  bool flush() {
    std::unique_lock lock(mutex_);
    return await_writing(lock);
  }

  void close() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    if (!busy_since_) busy_since_ = os::now();
    changed_.notify_all();
    changed_.wait_for(lock, Seconds(end_patience_seconds), [&] { return has_stopped_; });
    const bool is_stuck = !has_stopped_ && busy_since_;
    lock.unlock();
    if (is_stuck) warn("The recording's file system does not answer, so its last samples may be lost.");
  }

 private:
  // False if the file system has not answered in time.
  bool await_writing(std::unique_lock<std::mutex>& lock) {
    if (!busy_since_) busy_since_ = os::now();
    changed_.notify_all();
    return changed_.wait_for(lock, Seconds(*busy_since_ + write_patience_seconds - os::now()),
                             [&] { return has_stopped_ || !busy_since_; });
  }

  // A journal outlasts a database that is damaged or too new, but has no place beside a stranger's file.
  bool check_database(const std::string& path) {
    try {
      Store(path, 0, make_row_).check();
    } catch (const StoreError& error) {
      if (error.trouble() == Trouble::foreign || error.trouble() == Trouble::not_ours) throw;
      if (error.trouble() == Trouble::busy) return true;
      warn("The recording waits in a journal: " + std::string(error.what()));
      return false;
    }
    return true;
  }

  void write_until_closing(JournalFile& file) {
    std::unique_lock lock(mutex_);
    for (;;) {
      if (waiting_.empty()) {
        busy_since_.reset();
        changed_.notify_all();
        if (is_closing_) return;
        const auto has_news = [&] { return is_closing_ || busy_since_ || !waiting_.empty(); };
        if (const auto time = file.sync_time()) {
          changed_.wait_for(lock, Seconds(*time - os::now()), has_news);
        } else {
          changed_.wait(lock, has_news);
        }
      }
      if (!waiting_.empty())
        changed_.wait_for(lock, Seconds(gathering_seconds), [&] { return is_closing_ || busy_since_; });
      const auto entries = std::exchange(waiting_, {});
      const std::string name_start = name_start_;
      waiting_bytes_ = 0;
      lock.unlock();
      if (!entries.empty()) file.append(name_start, entries);
      if (file.sync_time() && os::now() >= *file.sync_time()) file.sync();
      lock.lock();
    }
  }

  // Whatever is left undone here falls to the next reader.
  void fold(const std::string& path, const std::string& name) const {
    try {
      Store(path, fold_lock_patience_seconds, make_row_).fold_own(name);
    } catch (const std::exception& error) {
      os::debug(error.what());
    }
  }

  void warn(const std::string& message) {
    const std::scoped_lock lock(warned_mutex_);
    if (warned_.insert(message).second) warn_(message);
  }

  Warn warn_;
  MakeRow make_row_;
  std::mutex warned_mutex_;
  std::set<std::string> warned_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string name_start_;
  std::vector<JournalEntry> waiting_;
  size_t waiting_bytes_ = 0;
  std::optional<double> busy_since_ = os::now();  // with something that was waited for
  bool is_closing_ = false;
  bool has_stopped_ = false;
};

JournalWriter::JournalWriter(const std::string& database_path, double interval_seconds, Warn warn,
                             MakeRow make_row)
    : shared_(std::make_shared<Shared>(std::move(warn), make_row)) {
  std::thread([shared = shared_, database_path, interval_seconds] {
    shared->serve(database_path, interval_seconds);
  }).detach();
  shared_->await_start();
}

JournalWriter::~JournalWriter() {
  shared_->close();
}

void JournalWriter::append(const std::string& name_start, JournalEntry entry, Urgency urgency) {
  shared_->append(name_start, std::move(entry), urgency);
}

bool JournalWriter::flush() {
  return shared_->flush();
}

void JournalWriter::leave_folding_to_a_reader() {
  shared_->may_fold = false;
}

}  // namespace jobperf::store
