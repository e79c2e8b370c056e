#include "staff/notices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/log.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "staff/commands.hpp"

namespace jobperf::staff {

Notices::Notices(const config::Mail& settings, SqlConnection& database, std::string cluster, bool is_dry)
    : settings_(&settings), database_(&database), cluster_(std::move(cluster)), is_dry_(is_dry) {
  constexpr int patience_seconds = 1200;
  if (!missing_revisions(database).empty())
    throw Error("The database's tables are not up to date; run 'jobperfd migrate'.");
  // Two runs at once would each find that a user has not been told.
  if (!is_dry && database.number(fmt::format("SELECT GET_LOCK(MD5(CONCAT(DATABASE(), ' notify')), {})",
                                             patience_seconds)) != 1)
    throw Error("Another 'jobperfd notify --send' is still running; try again later.");
}

std::optional<double> Notices::last_time(const Key& key) {
  std::optional<double> time;
  database_->query(fmt::format("SELECT time FROM jobperf_notices WHERE cluster = {} AND user = {} AND kind = "
                               "{} AND job_id = {} ORDER BY time DESC LIMIT 1",
                               database_->quoted(cluster_), database_->quoted(key.user),
                               database_->quoted(key.kind), database_->quoted(key.job_id)),
                   [&](const SqlAnswerRow& row) { time = row.time(0); });
  return time;
}

std::set<std::string> Notices::jobs_since(const std::string& kind, double time) {
  std::set<std::string> ids;
  database_->query(
      fmt::format("SELECT job_id FROM jobperf_notices WHERE cluster = {} AND kind = {} AND time > {}",
                  database_->quoted(cluster_), database_->quoted(kind), sql_time(time)),
      [&](const SqlAnswerRow& row) { ids.emplace(row.text(0)); });
  return ids;
}

double Notices::count_since(const Key& key, double time) {
  return database_
      ->number(fmt::format(
          "SELECT COUNT(*) FROM jobperf_notices WHERE cluster = {} AND user = {} AND kind = {} AND time > {}",
          database_->quoted(cluster_), database_->quoted(key.user), database_->quoted(key.kind),
          sql_time(time)))
      .value_or(0);
}

std::string Notices::address_of(const std::string& user) const {
  return settings_->domain.empty() || contains(user, "@") ? user : user + "@" + settings_->domain;
}

void Notices::log(const Key& key, const std::string& subject) {
  if (is_dry_) return;
  database_->run(
      fmt::format("INSERT INTO jobperf_notices (cluster, time, kind, user, job_id, subject) VALUES ({}, {}, "
                  "{}, {}, {}, {})",
                  database_->quoted(cluster_), sql_time(os::system_time()), database_->quoted(key.kind),
                  database_->quoted(key.user), database_->quoted(key.job_id),
                  database_->quoted(view::printable(subject))));
}

bool Notices::run_logged(const Key& key, const std::string& subject, const std::function<void()>& action) {
  database_->run("START TRANSACTION");
  log(key, subject);
  try {
    action();
  } catch (const std::runtime_error& error) {
    daemon::log_line(error.what());
    has_failed_ = true;
    database_->run("ROLLBACK");
    return false;
  }
  database_->run("COMMIT");
  return true;
}

void Notices::send(const Key& key, const Mail& mail) {
  ++count_;
  if (is_dry_) {
    print(fmt::format("To: {}\nSubject: {}\n\n{}\n{:-<72}\n", view::printable(mail.to),
                      view::printable(mail.subject), mail.body, ""));
    return;
  }
  run_logged(key, mail.subject, [&] {
    send_mail(mail, *settings_);
    tell("Mailed " + mail.to + ": " + mail.subject);
  });
}

void Notices::act(const Key& key, const std::string& deed, const std::function<void()>& action,
                  const Mail& mail) {
  if (is_dry_) {
    tell("Would do: " + deed);
    return send(key, mail);
  }
  ++count_;
  if (!run_logged(key, mail.subject, action)) return;
  tell("Done: " + deed);
  try {
    send_mail(mail, *settings_);
  } catch (const std::runtime_error& error) {
    daemon::log_line(error.what());
    has_failed_ = true;
  }
}

// A log that cannot be written must not undo the record of a mail that has gone out.
void Notices::tell(const std::string& sentence) {
  os::write_all(STDOUT_FILENO, format_local_time(os::system_time()) + " " + view::printable(sentence) + "\n");
}

bool is_exempt(const config::Exemptions& exempt, const std::string& user, const std::string& account,
               const std::string& partition) {
  const auto lists = [](const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::count(names, lower_case(name), lower_case) > 0;
  };
  return lists(exempt.users, user) || lists(exempt.accounts, account) || lists(exempt.partitions, partition);
}

}  // namespace jobperf::staff
