#pragma once

#include <functional>
#include <memory>
#include <string>

#include "store/journal_file.hpp"
#include "store/recording_row.hpp"

namespace jobperf::store {

// Called once for each trouble, from any thread.
using Warn = std::function<void(const std::string&)>;

enum class Urgency : bool {
  now,
  soon,  // within a twentieth of a second, in one write with those that follow
};

// Does a recorder's I/O on a thread of its own, so that a home folder that hangs holds nobody up for long.
// At the first failure it warns and stops.
class JournalWriter {
 public:
  JournalWriter(const std::string& database_path, double interval_seconds, Warn warn, MakeRow make_row);
  JournalWriter(const JournalWriter&) = delete;
  JournalWriter& operator=(const JournalWriter&) = delete;
  // Closes the journal and folds it, if that can be done in a few seconds.
  ~JournalWriter();

  // What is urgent is written, with all before it, when this returns, unless the file system is slow. The
  // first call names the file.
  void append(const std::string& name_start, JournalEntry entry, Urgency urgency);
  // Writes what was not urgent, in the same way. False if the file system is still at it.
  bool flush();
  void leave_folding_to_a_reader();

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace jobperf::store
