#include "os/signal_relay.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <utility>

#include "os/clock.hpp"
#include "os/system.hpp"

namespace jobperf::os {
namespace {

// Whoever signals every process does so one by one, and is given this long to reach the other.
constexpr double gathering_seconds = 0.05;
constexpr char all_told = 0;

// On a terminal, Ctrl-Z must stop the parent too, or the user's shell would go on waiting for it.
std::vector<int> relayed_signals() {
  std::vector<int> signals = outside_signals();
  signals.push_back(SIGCHLD);
  if (!has_terminal()) signals.insert(signals.end(), {SIGTSTP, SIGCONT});
  return signals;
}

// Sends the number of each signal, and all_told when asked.
[[noreturn]] void bear_witness(const SignalReader& signals, const Fd& to_parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  // Descriptors for signals report those of the process that reads them.
  for (;;) {
    const bool is_asked = wait_readable({signals.fd(), to_parent.get()}, 3600)[1];
    std::string words;
    if (is_asked && !read_some(to_parent.get(), words)) _exit(0);
    words.clear();
    while (const auto signal = signals.take()) words += static_cast<char>(signal->number);
    if (is_asked) words += all_told;
    write_all(to_parent.get(), words);
  }
}

// A process can join only a group that exists, and the group outlasts its founder.
void leave_the_group() {
  const int founder = fork();
  if (founder < 0) throw_errno("cannot start a process");
  if (founder == 0) {
    for (;;) pause();
  }
  setpgid(founder, founder);
  setpgid(0, founder);
  kill(founder, SIGKILL);
  waitpid(founder, nullptr, 0);
}

}  // namespace

SignalRelay::SignalRelay(bool may_regroup)
    : signals_(relayed_signals()),
      child_leads_a_group_(may_regroup && getpgrp() == getpid() && getsid(0) != getpid() && !has_terminal()) {
  SocketPair sockets = make_socket_pair();
  witness_ = fork();
  if (witness_ < 0) throw_errno("cannot start a process");
  if (witness_ == 0) {
    sockets.first.close();
    bear_witness(signals_, sockets.second);
  }
  to_witness_ = std::move(sockets.first);
  if (child_leads_a_group_) leave_the_group();
}

SignalRelay::~SignalRelay() {
  if (!to_witness_) return;
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, 0);
}

double SignalRelay::next_time() const {
  return sightings_.empty() ? std::numeric_limits<double>::infinity() : sightings_.front().due_time;
}

bool SignalRelay::take_sigterm() {
  return std::exchange(got_sigterm_, false);
}

void SignalRelay::gather() {
  wait_readable({}, gathering_seconds);
  hear_own_signals(0);
}

void SignalRelay::note(int number, bool Sighting::* by) {
  auto same = std::ranges::find_if(
      sightings_, [&](const Sighting& sighting) { return sighting.number == number && !(sighting.*by); });
  if (same == sightings_.end()) same = sightings_.insert(same, {number, now() + gathering_seconds});
  (*same).*by = true;
}

// A child that signals its parent means whatever stood above us.
void SignalRelay::hear_own_signals(int child) {
  while (const auto signal = signals_.take()) {
    if (signal->number == SIGCHLD || (signal->sender == child && child_leads_a_group_)) continue;
    note(signal->number, &Sighting::by_us);
    got_sigterm_ = got_sigterm_ || (signal->number == SIGTERM && signal->from_another_user);
  }
}

// False once the witness has nothing more to tell.
bool SignalRelay::hear_witness() {
  std::string words;
  if (!read_some(to_witness_.get(), words)) to_witness_.close();
  for (const char word : words) {
    if (word != all_told) note(word, &Sighting::by_witness);
  }
  return to_witness_ && words.find(all_told) == std::string::npos;
}

// On a busy node the witness may not have run yet.
void SignalRelay::catch_up_with_witness() {
  constexpr double patience_seconds = 1;
  if (!to_witness_ || !write_all(to_witness_.get(), "?")) return;
  while (wait_readable({to_witness_.get()}, patience_seconds).front() && hear_witness()) {
  }
}

// SIGSTOP cannot be caught, but a parent sees it stop the witness.
void SignalRelay::mirror_stop(int child) {
  siginfo_t change{};
  if (!child_leads_a_group_ ||
      waitid(P_PID, static_cast<id_t>(witness_), &change, WSTOPPED | WCONTINUED | WNOHANG) != 0 ||
      change.si_pid == 0)
    return;
  const bool is_stopped = change.si_code == CLD_STOPPED;
  if (is_stopped != std::exchange(has_stopped_child_, is_stopped))
    killpg(child, is_stopped ? SIGSTOP : SIGCONT);
}

void SignalRelay::pass_on(int child) {
  if (wait_readable({to_witness_.get()}, 0).front()) hear_witness();
  const double time = now();
  if (time >= next_time()) catch_up_with_witness();
  hear_own_signals(child);
  mirror_stop(child);
  for (; time >= next_time(); sightings_.pop_front()) {
    const Sighting& sighting = sightings_.front();
    if (!sighting.by_witness) kill(child, sighting.number);
    if (!sighting.by_us && child_leads_a_group_) killpg(child, sighting.number);
  }
}

}  // namespace jobperf::os
