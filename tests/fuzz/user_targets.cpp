#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analysis/workload_name.hpp"
#include "cli/arguments.hpp"
#include "config/config.hpp"
#include "fuzz/targets.hpp"
#include "http/message.hpp"
#include "model/error.hpp"
#include "model/spellings.hpp"
#include "model/text.hpp"
#include "store/journal_names.hpp"
#include "view/printable.hpp"
#include "web/link_files.hpp"

namespace jobperf::fuzz {
namespace {

void read_http_target(std::string_view input) {
  http::Request request;
  if (!http::parse_target(input, request)) return;
  require(request.path.starts_with('/') && input.starts_with(request.path));
  for (const auto& [key, value] : request.query) require(key.size() + value.size() < input.size());
}

void read_configuration(std::string_view input) {
  // toml++ has undefined behaviour for some letters beyond ASCII; test_limits.py tries those on the real
  // binary.
  if (std::ranges::any_of(input, [](unsigned char byte) { return byte >= 0x80; })) return;
  config::Config config;
  try {
    config::apply(std::string(input), "config.toml", config);
  } catch (const std::runtime_error& error) {
    require(std::string_view(error.what()).starts_with("config.toml"));
  }
  for (const auto& network : config.ondemand.proxies) require(network.contains(network.address));
}

void read_list_option(std::string_view input) {
  constexpr double now = 1'800'000'000;
  const auto since = parse_since(std::string(input), now);
  require(!since || (std::isfinite(*since) && *since <= now));
  require(std::isfinite(parse_until(std::string(input), now).value_or(0)));
  require(parse_length(input).value_or(0) >= 0);
  const auto age = parse_age(std::string(input), now);
  require(!age || *age >= 0);
  require(parse_started(std::string(input), now).value_or("").size() <= 19);
  for (const auto& job : parse_jobs(input)) require(job.id.size() + job.cluster.size() <= input.size());
  const std::string state = parse_state(std::string(input));
  require(parse_state(state) == state);
}

// A word a line.
void read_command_line(std::string_view input) {
  const auto words = split(input, '\n');
  try {
    require(cli::parse_arguments({words.begin(), words.end()}).program.size() <= words.size());
  } catch (const UsageError& error) {
    require(!std::string_view(error.what()).empty());
  }
}

// A job's id, name and comment, one a line. The name is also that of a journal, and all of it a link file.
void read_names(std::string_view input) {
  const auto lines = sections(input, "\n", 3);
  Job job{.id = std::string(lines[0])};
  job.name = lines[1];
  job.comment = lines[2];
  for (const char* engine : {"slurm", "pbs"}) {
    job.engine = engine;
    require(workload_of(job).name.size() <= input.size());
  }

  static const FakeRoot root({});
  const web::PostedLink link = web::read_link_file(put_file(root, "/link", input));
  require(link.link.size() + link.tunnel.size() <= input.size());

  const std::string journal = "/" + job.name + ".journal";
  if (journal.size() > 255 || job.name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) return;
  const std::string path = put_file(root, journal, "");
  const size_t chosen = store::choose_journals(root.path(), {.job_ids = {job.id}}).names.size();
  require(chosen <= 1 && store::choose_journals(root.path(), {}).names.size() == 1);
  std::filesystem::remove(path);
}

void print_text(std::string_view input) {
  const std::string text = view::printable(input);
  require(view::printable(text) == text);
  require(view::display_width(view::cut_to_width(text, 10)) <= 10);
  require(view::wrap(text, 4, 20).find('\x1b') == std::string::npos);
}

}  // namespace

Targets user_targets() {
  return {{"command-line", read_command_line},
          {"configuration", read_configuration},
          {"http-target", read_http_target},
          {"list-option", read_list_option},
          {"names", read_names},
          {"printable", print_text}};
}

}  // namespace jobperf::fuzz
