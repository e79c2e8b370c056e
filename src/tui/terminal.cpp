#include "tui/terminal.hpp"

#define NCURSES_NOMACROS \
  1  // NOLINT(cppcoreguidelines-macro-usage): its macros are named move, erase and clear
#include <curses.h>
#include <langinfo.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>
#include <map>

#include "model/error.hpp"
#include "os/system.hpp"

namespace jobperf::tui {
namespace {

struct Look {
  short of_256;
  short of_8;
  attr_t always;
  attr_t without_colour = A_NORMAL;
};

// In the order of Ink. The colours read on light and dark backgrounds alike.
constexpr auto looks = std::to_array<Look>({{-1, -1, A_NORMAL},
                                            {-1, -1, A_BOLD},
                                            {245, -1, A_NORMAL},
                                            {240, COLOR_BLUE, A_NORMAL, A_DIM},
                                            {172, COLOR_YELLOW, A_BOLD},
                                            {35, COLOR_GREEN, A_NORMAL},
                                            {178, COLOR_YELLOW, A_NORMAL},
                                            {203, COLOR_RED, A_NORMAL, A_BOLD},
                                            {38, COLOR_CYAN, A_NORMAL},
                                            {135, COLOR_MAGENTA, A_NORMAL},
                                            {70, COLOR_GREEN, A_NORMAL},
                                            {-1, -1, A_REVERSE}});

// ssh may pass on a UTF-8 locale that this machine lacks. C.UTF-8 then takes its place.
bool start_utf8_locale() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread depends on LC_CTYPE
  if (std::setlocale(LC_CTYPE, "") == nullptr && os::locale_is_utf8())
    (void)std::setlocale(LC_CTYPE, "C.UTF-8");
  return std::string_view(nl_langinfo(CODESET)) == "UTF-8";
  // NOLINTEND(concurrency-mt-unsafe)
}

Key key_of(int code) {
  constexpr int escape_code = 27;
  constexpr int delete_code = 127;
  static const std::map<int, KeyName> names{
      {KEY_UP, KeyName::up},           {KEY_DOWN, KeyName::down},     {KEY_LEFT, KeyName::left},
      {KEY_RIGHT, KeyName::right},     {KEY_PPAGE, KeyName::page_up}, {KEY_NPAGE, KeyName::page_down},
      {KEY_HOME, KeyName::home},       {KEY_END, KeyName::end},       {KEY_ENTER, KeyName::enter},
      {'\n', KeyName::enter},          {'\r', KeyName::enter},        {escape_code, KeyName::escape},
      {KEY_BACKSPACE, KeyName::erase}, {delete_code, KeyName::erase}, {'\b', KeyName::erase}};
  if (const auto named = names.find(code); named != names.end()) return {named->second};
  return code >= ' ' && code <= UINT8_MAX ? Key{KeyName::text, static_cast<char>(code)} : Key{};
}

void fit_to_window() {
  if (const auto size = os::terminal_size(STDOUT_FILENO))
    resize_term(static_cast<int>(size->rows), static_cast<int>(size->columns));
  clearok(curscr, true);
}

}  // namespace

std::vector<int> Terminal::signals() {
  return {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
}

Terminal::Terminal(const os::SignalReader& signals) : signals_(&signals), unicode_(start_utf8_locale()) {
  constexpr int escape_delay_milliseconds = 50;
  const std::string type = os::environment_variable("TERM");
  // Clusters often lack the terminfo entries of newer terminals, all of which understand xterm's codes.
  for (const char* name : {type.c_str(), "xterm-256color", "xterm"}) {
    if (screen_ == nullptr && !type.empty() && type != "dumb") screen_ = newterm(name, stdout, stdin);
  }
  if (screen_ == nullptr)
    throw Error("top cannot draw on a terminal of type '" + type + "'; set TERM, or use 'jobperf -w'.");
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(escape_delay_milliseconds);
  choose_colours();
}

Terminal::~Terminal() {
  endwin();
  delscreen(screen_);
}

void Terminal::choose_colours() {
  has_colour_ = os::environment_variable("NO_COLOR").empty() && has_colors() && start_color() == OK &&
                use_default_colors() == OK;
  for (const Look& look : looks) {
    const auto pair = static_cast<short>(attributes_.size() + 1);
    if (has_colour_) init_pair(pair, COLORS > UINT8_MAX ? look.of_256 : look.of_8, -1);
    attributes_.push_back(look.always |
                          (has_colour_ ? static_cast<attr_t>(COLOR_PAIR(pair)) : look.without_colour));
  }
}

Canvas Terminal::canvas() const {
  return {static_cast<size_t>(getmaxx(stdscr)), static_cast<size_t>(getmaxy(stdscr)), unicode_, has_colour_};
}

void Terminal::draw(const Lines& lines) {
  const Canvas size = canvas();
  werase(stdscr);
  for (size_t row = 0; row < std::min(lines.size(), size.rows); ++row) {
    wmove(stdscr, static_cast<int>(row), 0);
    Line line = lines[row];
    for (const auto& span : line.fit(size.columns).spans()) {
      wattrset(stdscr, static_cast<int>(attributes_.at(static_cast<size_t>(span.ink))));
      waddstr(stdscr, span.text.c_str());
    }
  }
  wattrset(stdscr, A_NORMAL);
  wrefresh(stdscr);
}

std::optional<std::vector<Key>> Terminal::wait(int fd) {
  os::wait_readable({STDIN_FILENO, signals_->fd(), fd}, 1);
  while (const auto signal = signals_->take()) {
    if (signal->number == SIGTSTP) {
      endwin();
      os::suspend();
    } else if (signal->number != SIGWINCH && signal->number != SIGCONT) {
      return std::nullopt;
    }
    fit_to_window();
  }
  if (!os::terminal_size(STDIN_FILENO)) return std::nullopt;  // the terminal was closed
  std::vector<Key> keys;
  for (int code = 0; (code = wgetch(stdscr)) != ERR;) keys.push_back(key_of(code));
  return keys;
}

}  // namespace jobperf::tui
