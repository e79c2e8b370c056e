#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Facts about this process and the machine that it runs on.
namespace jobperf::os {

std::optional<std::string> variable_if_set(const std::string& name);
// Empty if it is not set.
std::string environment_variable(const std::string& name);
// Every NAME=VALUE.
std::vector<std::string> environment();

double page_bytes();
// The CPUs on which a process or thread may run; none if it has gone.
std::vector<int> allowed_cpus(int pid);
std::string host_name();
std::int64_t user_id();
// The uid as text if the user has no name.
std::string user_name(std::int64_t uid);
// $HOME, or else the home folder in the user database. Empty if there is neither.
std::string home_folder();
std::string own_executable();
std::optional<std::string> find_program(const std::string& name);

// Makes this process, and all that it starts from now on, the kernel's first choice when memory runs out.
void volunteer_for_oom_kill();
// Takes the last words off this process's command line, as ps and pgrep see it.
void hide_last_arguments(const std::vector<std::string>& words);
// By default each thread's stack is as large as `ulimit -s`, which `ulimit -v` may not have room for.
void limit_thread_stacks();

struct TerminalSize {
  size_t columns = 80;
  size_t rows = 24;
};

// Empty if the descriptor is no terminal.
std::optional<TerminalSize> terminal_size(int fd);
// Whether this process has a controlling terminal, wherever its streams lead.
bool has_terminal();
bool locale_is_utf8();

// Who can read what is written to a descriptor. For a pipe, that is unknown.
enum class Audience : std::uint8_t { owner, unknown, others };
Audience audience_of(int fd);

}  // namespace jobperf::os
