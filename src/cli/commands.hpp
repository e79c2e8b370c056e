#pragma once

#include "cli/arguments.hpp"

// Each returns the exit status.
namespace jobperf::cli {

// Also `seff`.
int report_command(const Arguments& arguments);
int watch_command(const Arguments& arguments);
int run_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int advise_command(const Arguments& arguments);
int top_command(const Arguments& arguments);
int attach_command(const Arguments& arguments);
// The internal one, with its own name first.
int enter_command(const std::vector<std::string>& words);
int completion_command(const Arguments& arguments);
int url_command(const Arguments& arguments);
int load_command(const Arguments& arguments);
int export_command(const Arguments& arguments);
// Lists, deletes or prunes.
int recordings_command(const Arguments& arguments);

}  // namespace jobperf::cli
