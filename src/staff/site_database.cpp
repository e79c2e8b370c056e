#include "staff/site_database.hpp"

#include <algorithm>

#include "daemon/sql_server.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace jobperf::staff {

std::unique_ptr<SqlConnection> connect_as_staff(config::Database settings, const std::string& options_file,
                                                unsigned answer_seconds) {
  if (settings.name.empty())
    throw Error("This needs the site's database; set database.name, as docs/site-setup.md shows.");
  std::string own = options_file.empty() ? settings.staff_options_file : os::resolve_path(options_file);
  if (const std::string usual = os::home_folder() + "/.my.cnf"; own.empty() && os::exists(usual)) own = usual;
  if (!own.empty()) {
    settings.options_file = own;
    settings.user.clear();
  }
  try {
    return std::make_unique<SqlConnection>(settings, answer_seconds);
  } catch (const SqlError& error) {
    throw Error(
        "The database " + settings.name + " cannot be used" + (own.empty() ? "" : " with " + own) + ": " +
        error.what() +
        (error.kind == SqlError::Kind::denied ? "; name your own account's file with --options-file." : "."));
  }
}

void require_tables(SqlConnection& database) {
  if (!daemon::has_tables(database)) throw Error("The database has no tables yet; run 'jobperfd migrate'.");
}

// The tables themselves are asked, since they may have been made whole, or changed by hand.
std::vector<daemon::Revision> missing_revisions(SqlConnection& database) {
  auto revisions = daemon::revisions();
  std::erase_if(revisions, [&](const daemon::Revision& revision) {
    const auto columns = database.columns_of(revision.table);
    return std::ranges::all_of(revision.columns,
                               [&](const std::string& name) { return columns.contains(name); });
  });
  return revisions;
}

double longest_snapshot_gap_seconds(const config::Config& config) {
  return (1.5 * config.database.snapshot_seconds) + (3 * config.service.interval_seconds);
}

}  // namespace jobperf::staff
