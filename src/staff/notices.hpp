#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/scheduler.hpp"
#include "staff/mail_template.hpp"
#include "staff/site_database.hpp"

namespace jobperf::staff {

// Sends notices and logs them, in the database and on stdout. In a dry run it only prints what it would do.
class Notices {
 public:
  struct Key {
    std::string kind;  // "waste", "idle-note", "idle-warning", "idle-attempt" or "idle-cancel"
    std::string user;
    std::string job_id;
  };

  // Throws Error while another run that sends is going on.
  Notices(const config::Mail& settings, SqlConnection& database, std::string cluster, bool is_dry);

  const std::string& cluster() const { return cluster_; }
  bool is_dry() const { return is_dry_; }

  std::optional<double> last_time(const Key& key);
  std::set<std::string> jobs_since(const std::string& kind, double time);
  // Of that kind and to that user, about any job.
  double count_since(const Key& key, double time);
  std::string address_of(const std::string& user) const;

  // Only a row in the database, and none in a dry run.
  void log(const Key& key, const std::string& subject);
  // It counts as given only if the mailer has taken it.
  void send(const Key& key, const Mail& mail);
  // Does something to a job, and then tells its owner. Nothing is done that could not be logged.
  void act(const Key& key, const std::string& deed, const std::function<void()>& action, const Mail& mail);
  // A line for the administrator.
  static void tell(const std::string& sentence);

  size_t count() const { return count_; }
  bool has_failed() const { return has_failed_; }

 private:
  bool run_logged(const Key& key, const std::string& subject, const std::function<void()>& action);

  const config::Mail* settings_;
  SqlConnection* database_;
  std::string cluster_;
  bool is_dry_;
  size_t count_ = 0;
  bool has_failed_ = false;
};

// What one run of `jobperfd notify` works with.
struct NotifyRun {
  const config::Config& config;
  SqlConnection& database;
  Scheduler& scheduler;
  Notices& notices;
  std::vector<std::string> users;  // empty for all
};

bool is_exempt(const config::Exemptions& exempt, const std::string& user, const std::string& account,
               const std::string& partition);

void notify_of_waste(const NotifyRun& run);
// Throws Error if its settings cannot work.
void check_idle_gpu_policy(const config::Config& config);
void enforce_idle_gpu_policy(const NotifyRun& run);

}  // namespace jobperf::staff
