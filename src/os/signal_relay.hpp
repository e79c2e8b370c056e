#pragma once

#include <deque>
#include <vector>

#include "os/fd.hpp"
#include "os/signals.hpp"

namespace jobperf::os {

// For a parent that stands where its child would have stood: passes signals on, so that the child gets each
// exactly as often as it would have.
//
// A signal does not say whether it was sent to one process, to its group or to every process of the job. So a
// witness, which is a sleeping copy of this process, stays in the original group, and tells what it gets too.
//
//   Who got it      Sent to                   Passed on to
//   the parent      its process id            the child
//   the witness     the original group        the child's group, if that is another
//   both            everyone                  nobody
class SignalRelay {
 public:
  // If this process leads its group, and `may_regroup`, the child is to lead one too. Make it before any
  // thread starts. Throws std::system_error.
  explicit SignalRelay(bool may_regroup);
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  bool child_leads_a_group() const { return child_leads_a_group_; }
  // Call pass_on() when one of these is readable, or the time has come. The first is also readable when a
  // child has ended.
  std::vector<int> fds() const { return {signals_.fd(), to_witness_.get()}; }
  double next_time() const;
  void pass_on(int child);
  // Once the child has ended: takes in the signals that are still on their way.
  void gather();
  // Whether another user, which means the scheduler, has sent SIGTERM since the last call.
  bool take_sigterm();

 private:
  struct Sighting {
    int number = 0;
    double due_time = 0;
    bool by_us = false;
    bool by_witness = false;
  };

  void note(int number, bool Sighting::* by);
  void hear_own_signals(int child);
  bool hear_witness();
  void catch_up_with_witness();
  void mirror_stop(int child);

  SignalReader signals_;
  bool child_leads_a_group_;
  int witness_ = 0;
  Fd to_witness_;
  std::deque<Sighting> sightings_;
  bool has_stopped_child_ = false;
  bool got_sigterm_ = false;
};

}  // namespace jobperf::os
