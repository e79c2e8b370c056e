#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How users write times, states and jobs: in our spellings and in Slurm's.
namespace jobperf {

// "10s", "1m30s", "2w", "5days", or Slurm's "[DAYS-]HH:MM:SS", "DAYS-HH:MM" and "MM:SS". A number is seconds.
std::optional<double> parse_length(std::string_view text);

// For --since: a date or time of day as sacct takes it, or an age. Empty if it has not passed.
std::optional<double> parse_since(const std::string& text, double now);
// The same, but a date may lie ahead.
std::optional<double> parse_until(const std::string& text, double now);

// For --older-than: the same, as seconds before now. It deletes, so it refuses what can be read in two ways.
std::optional<double> parse_age(const std::string& text, double now);

// For --started: as much of "2026-03-01 08:00:00" as the text settles.
std::optional<std::string> parse_started(const std::string& text, double now);

// A state's full name, from any case of it or from squeue's letters; empty if there is no such state.
std::string parse_state(std::string text);

struct NamedJob {
  std::string id;
  std::string cluster;  // empty unless it followed the id
};

// "51,52,53", or "5;west" as `sbatch --parsable` prints it. A comma in brackets belongs to the id.
std::vector<NamedJob> parse_jobs(std::string_view text);

}  // namespace jobperf
