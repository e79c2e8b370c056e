#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/capture.hpp"
#include "scheduler/pbs/attributes.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf::pbs {

using Words = std::vector<std::string>;

struct ServerStatus {
  Attributes attributes;
  std::string problem;  // why there are none; else empty
};

// Finds PBS's commands, and runs them against one server with a time-out.
class Client {
 public:
  explicit Client(SchedulerOptions options);

  bool has_qstat() const { return !qstat_.empty(); }
  // Looks beside qstat, then where pbs.conf says, then in PATH.
  std::optional<std::string> find_command(const std::string& name) const;
  // The time zone in which qstat prints.
  Zone zone() const { return zone_; }

  // The first word names the command. Throws Error if it does not answer in time.
  os::Captured ask(Words question) const;
  // The same with finished jobs included, unless the server has said that it keeps none.
  os::Captured ask_with_history(Words question);
  ServerStatus server_status() const;
  bool keeps_history() const { return keeps_history_; }

 private:
  SchedulerOptions options_;
  std::string qstat_;
  Zone zone_ = Zone::utc;
  bool keeps_history_ = true;
};

// A clause such as "cannot connect to server head".
std::string complaint_of(const os::Captured& answer);

[[noreturn]] void throw_cannot_reach(const std::string& problem);

}  // namespace jobperf::pbs
