#include <fmt/core.h>

#include "daemon/sql_server.hpp"
#include "os/clock.hpp"
#include "staff/commands.hpp"
#include "staff/site_database.hpp"

namespace jobperf::staff {
namespace {

void run_additions(SqlConnection& database, const std::vector<std::string>& statements, bool is_dry) {
  for (const auto& statement : statements) {
    try {
      is_dry ? print(statement + ";\n") : void(database.run(statement));
    } catch (const SqlError& error) {
      // No server undoes a change of a table, so a migration that was cut short goes on where it stopped.
      if (error.kind == SqlError::Kind::duplicate_column) continue;
      if (error.kind != SqlError::Kind::denied) throw;
      throw Error(std::string(error.what()) +
                  "; migrate needs an account that may CREATE and ALTER, so name yours with --options-file.");
    }
  }
}

}  // namespace

int migrate_command(const Options& options) {
  const config::Config config = site_settings({"database.", "staff."});
  const auto database = connect_as_staff(config.database, options.text("--options-file"));
  const bool is_dry = options.has("--dry-run");
  const auto say = [&](const std::string& sentence) { print((is_dry ? "-- " : "") + sentence + "\n"); };
  if (!daemon::has_tables(*database)) {
    say("Making the tables.");
    run_additions(*database, daemon::schema_statements(), is_dry);
    if (is_dry) return 0;
  }
  if (database->columns_of("jobperf_revisions").empty())
    run_additions(*database, {daemon::revisions_table_statement()}, is_dry);
  for (const auto& revision : missing_revisions(*database)) {
    say(fmt::format("Adding revision {}: {}.", revision.number, revision.description));
    run_additions(*database, revision.statements, is_dry);
  }
  if (is_dry) return 0;
  for (const auto& revision : daemon::revisions()) {
    database->run(fmt::format("INSERT IGNORE INTO jobperf_revisions VALUES ({}, {}, {})", revision.number,
                              sql_time(os::system_time()), database->quoted(revision.description)));
  }
  say(fmt::format("The tables are up to date: format {}, revision {}.", daemon::database_format,
                  daemon::revisions().back().number));
  return 0;
}

}  // namespace jobperf::staff
