#include "scheduler/pbs/job_state.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <optional>

#include "model/text.hpp"
#include "model/units.hpp"
#include "os/exit_status.hpp"
#include "scheduler/pbs/fields.hpp"

namespace jobperf::pbs {
namespace {

constexpr int signal_base = 256;

// What a negative Exit_status stands for.
struct Ending {
  int status;
  const char* state;
  const char* reason;
  const char* limit = "";  // other than walltime and mem
};

constexpr auto endings =
    std::to_array<Ending>({{-14, "NODE_FAIL", ""},
                           {-20, "NODE_FAIL", ""},
                           {-24, "FAILED", "it used more CPUs than it asked for", "ncpus"},
                           {-25, "FAILED", "it used more CPUs than it asked for", "ncpus"},
                           {-26, "OUT_OF_MEMORY", "over its vmem limit", "vmem"},
                           {-27, "OUT_OF_MEMORY", ""},
                           {-28, "TIMEOUT", "over its cput limit", "cput"},
                           {-29, "TIMEOUT", ""}});

std::optional<int> exit_status(const Attributes& attributes) {
  const auto text = attributes["Exit_status"];
  int status = 0;
  const bool is_number = std::from_chars(text.data(), text.data() + text.size(), status).ec == std::errc();
  return is_number ? std::optional(status) : std::nullopt;
}

void read_exit_status(std::optional<int> status, Job& job) {
  if (status.value_or(-1) < 0) return;
  job.exit_code = *status < signal_base ? *status : 0;
  job.exit_signal = *status < signal_base ? 0 : *status - signal_base;
}

// Up to release 20, a job that ran out of time looks as if any signal had ended it.
bool was_killed_at_its_limit(const Attributes& attributes, std::optional<int> status) {
  const auto limit = parse_clock(attributes["Resource_List.walltime"]);
  return status > os::signal_status_base && limit &&
         parse_clock(attributes["resources_used.walltime"]) >= limit;
}

std::optional<double> amount_of(const Attributes& attributes, const std::string& list,
                                std::string_view limit) {
  const auto text = attributes[list + "." + std::string(limit)];
  if (limit == "ncpus") return parse_number(text);
  return limit == "cput" ? parse_clock(text) : parse_bytes(text);
}

// Those releases are as silent about these limits.
auto other_limit_reached(const Attributes& attributes, std::optional<int> status) {
  return std::ranges::find_if(endings, [&](const Ending& ending) {
    const std::string_view limit = ending.limit;
    if (status <= os::signal_status_base || (limit != "cput" && limit != "vmem")) return false;
    const auto allowed = amount_of(attributes, "Resource_List", limit);
    return allowed > 0 && amount_of(attributes, "resources_used", limit) > allowed;
  });
}

// From the script's own death, or from a shell that passes on that of its last command.
bool tells_of_sigkill(std::optional<int> status) {
  return status == signal_base + SIGKILL || status == os::signal_status_base + SIGKILL;
}

void end_as(const Ending& ending, const Attributes& attributes, Job& job) {
  job.state = ending.state;
  job.reason = ending.reason;
  job.exceeded_limit = ending.limit;
  if (job.exceeded_limit.empty()) return;
  job.exceeded_amount = {amount_of(attributes, "Resource_List", job.exceeded_limit), "PBS does not say"};
}

void read_ending(const Attributes& attributes, Job& job) {
  constexpr std::string_view by_whom = "terminated by ";
  // A job that was requeued keeps its last run's status.
  const auto status = attributes["exec_host"].empty() ? std::nullopt : exit_status(attributes);
  const auto comment = attributes["comment"];
  const auto substate = attributes["substate"];
  read_exit_status(status, job);
  if (const auto* ending = std::ranges::find(endings, status, &Ending::status); ending != endings.end()) {
    end_as(*ending, attributes, job);
  } else if (const size_t at = comment.rfind(by_whom); at != std::string_view::npos) {
    auto user = comment.substr(at + by_whom.size());
    job.state = "CANCELLED";
    job.reason = "by " + std::string(take_until(user, '@'));
  } else if (was_killed_at_its_limit(attributes, status)) {
    job.state = "TIMEOUT";
  } else if (const auto* other = other_limit_reached(attributes, status); other != endings.end()) {
    end_as(*other, attributes, job);
  } else if (substate == "91") {
    job.state = "CANCELLED";
  } else if (status == 0 || (!status && substate == "92")) {
    job.state = "COMPLETED";
  } else if (hit_memory_limit(attributes) && tells_of_sigkill(status)) {
    job.state = "OUT_OF_MEMORY";
  } else {
    job.state = status || substate == "93" ? "FAILED" : "UNKNOWN";
    if (status.value_or(0) < 0) job.reason = "PBS's exit status " + std::to_string(*status);
  }
}

std::string why_it_waits(const Attributes& attributes) {
  const auto letter = attributes["job_state"];
  const auto comment = attributes["comment"];
  if (letter == "W") return "waiting for its start time";
  if (letter == "H" && attributes["substate"] == "22") return "waiting for a job that it depends on";
  if (letter == "H" && contains(attributes["Hold_Types"], "u")) return "held by its owner";
  // These are left over from an earlier run, or inherited from the array.
  const bool is_stale = comment.starts_with("Job run at") || comment.starts_with("Job Array Began");
  if (!is_stale && !comment.empty()) return std::string(comment);
  return letter == "H" ? "held" : "";
}

}  // namespace

bool hit_memory_limit(const Attributes& attributes) {
  const auto messages = attributes["resources_used.diag_messages"];
  return contains(messages, "mem limit exceeded") || contains(messages, "memsw limit exceeded");
}

void read_state(const Attributes& attributes, Job& job) {
  const auto letter = attributes["job_state"];
  const auto substate = attributes["substate"];
  if (letter == "F" || letter == "X") return read_ending(attributes, job);
  if (letter == "R") {
    // The substate says "about to run" for seconds after the script has begun, so only provisioning counts.
    const bool is_starting = substate == "71" || attributes["stime"].empty();
    job.state = is_starting ? "CONFIGURING" : "RUNNING";
  } else if (letter == "E") {
    job.state = "COMPLETING";
    read_exit_status(exit_status(attributes), job);
  } else if (letter == "S" || letter == "U") {
    job.state = "SUSPENDED";
  } else if (letter == "M") {
    job.state = "UNKNOWN";
    job.reason = "moved to " + std::string(attributes["queue"]);
  } else if (letter == "B") {
    job.state = "RUNNING";
  } else {
    job.state = "PENDING";
    job.reason = why_it_waits(attributes);
  }
}

}  // namespace jobperf::pbs
