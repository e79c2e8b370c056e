#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "staff/options.hpp"

namespace jobperf::staff {

// Runs the command that the first word names, and returns its exit status. Empty if it names none of these.
std::optional<int> run_command(const std::vector<std::string>& words);
// A line for each, for `jobperfd --help`.
std::string command_summaries();

int check_command(const Options& options);
int migrate_command(const Options& options);
int notify_command(const Options& options);
int prune_command(const Options& options);
int usage_command(const Options& options);
// Its words are those that Slurm gives to MailProg.
int mail_command(const std::vector<std::string>& words);

// Logs what is wrong with the settings that are not needed.
config::Config site_settings(const config::Needed& needed);
// To stdout. Throws std::system_error.
void print(const std::string& text);

}  // namespace jobperf::staff
