#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "view/json.hpp"
#include "view/overview.hpp"
#include "view/printable.hpp"
#include "view/progress.hpp"
#include "view/seff.hpp"
#include "view/text_report.hpp"
#include "view/why_text.hpp"

namespace jobperf::cli {
namespace {

bool is_capable_terminal(int fd) {
  const std::string type = os::environment_variable("TERM");
  return os::terminal_size(fd) && !type.empty() && type != "dumb";
}

}  // namespace

Output::Output(const Arguments& arguments, int default_fd)
    : arguments_(&arguments), fd_(arguments.output_path.empty() ? default_fd : -1) {}

void Output::open() {
  if (fd_ >= 0) return;
  if (os::file_starts_with(arguments_->output_path, "SQLite format 3")) {
    throw Error(arguments_->output_path +
                " is a database, and was left untouched; name another file after --output.");
  }
  file_ = arguments_->follows_another
              ? os::Fd(::open(arguments_->output_path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC))
              : os::create_file(arguments_->output_path);
  if (!file_) os::throw_errno("cannot write to " + arguments_->output_path);
  fd_ = file_.get();
}

view::Style Output::style() const {
  const auto size = os::terminal_size(fd_);
  if (!size) return {};
  return {.colour = is_capable_terminal(fd_) && os::environment_variable("NO_COLOR").empty(),
          .bars = true,
          .unicode = os::locale_is_utf8(),
          .width = std::min(size->columns, view::Style().width)};
}

size_t Output::overview_points() const {
  return arguments_->json || !arguments_->command.empty() ? 0 : view::overview_points(style());
}

void Output::write(const std::string& text) {
  open();
  if (os::write_all(fd_, text)) return;
  if (errno == EPIPE) throw ReaderGone();
  os::throw_errno("cannot write the report");
}

// Not where a command, or -debug, shares the terminal.
bool Output::redraws() const {
  const bool in_foreground = tcgetpgrp(fd_) == getpgrp();
  return is_capable_terminal(fd_) && in_foreground && arguments_->program.empty() && !arguments_->debug;
}

std::string Output::erase_frame() {
  return frame_lines_ == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", std::exchange(frame_lines_, 0));
}

void Output::show_progress(const Report& report) {
  if (arguments_->json) return show(report);
  if (redraws()) {
    // The cursor can only return over lines that are on the screen and have not wrapped.
    const size_t rows = os::terminal_size(fd_).value_or(os::TerminalSize()).rows;
    const std::string text = view::text_report(report, arguments_->text, style());
    const std::string headline = view::headline(report, style());
    std::vector<std::string_view> lines;
    for (std::string_view rest = text; !rest.empty();) lines.push_back(take_until(rest, '\n'));
    const auto summary_end = std::ranges::find(lines, "");
    if (lines.size() >= rows && summary_end != lines.end()) {
      lines.erase(lines.begin(), summary_end);  // the summary changes least, so it shrinks to a line
      lines.front() = headline;
    }
    lines.resize(std::min(lines.size(), rows - 1));
    std::string frame = erase_frame() + "\x1b[?7l";
    for (const auto line : lines) frame += std::string(line) + "\n";
    frame_lines_ = lines.size();
    return write(frame + "\x1b[?7h");
  }

  frame_lines_ = 0;
  const std::string state = report.job.state + " " + report.job.reason;
  const auto before = std::exchange(logged_state_, state);
  if (!before && arguments_->program.empty())
    return write(view::text_report(report, arguments_->text, style()) + "\n");
  if (report.used.measured_since || before != state) write(view::progress_lines(report));
}

void Output::show(const Report& report) {
  if (arguments_->follows_another && !arguments_->json) write("\n");
  if (arguments_->command == "seff") return write(view::seff_report(report));
  if (arguments_->json) {
    return write(view::json_report(report, arguments_->watch || arguments_->is_one_of_several
                                               ? view::JsonLayout::one_line
                                               : view::JsonLayout::indented));
  }
  if (arguments_->command == "why")
    return write(view::why_report(report, arguments_->text.all_rows, style()));
  write(erase_frame() + (logged_state_ ? "\n" : "") + view::text_report(report, arguments_->text, style()));
}

void Output::warn(const std::string& message) {
  write(erase_frame());
  complain(message);
}

void complain(const std::string& message) {
  os::write_all(STDERR_FILENO, "jobperf: " + view::printable(message) + "\n");
}

}  // namespace jobperf::cli
