#include "probe/gpu/job_share.hpp"

#include <algorithm>
#include <vector>

#include "model/units.hpp"

namespace jobperf::probe {
namespace {

// Absent if any term is.
Figure strict_sum(const std::vector<const GpuUser*>& users, Figure GpuUser::* field) {
  double sum = 0;
  for (const GpuUser* user : users) {
    if (!(user->*field)) return user->*field;
    sum += *(user->*field);
  }
  return sum;
}

Figure listed_memory_bytes(const Listing<GpuUser>& users) {
  if (!users.absent.empty()) return Absent{users.absent};
  std::vector<const GpuUser*> all;
  all.reserve(users.items.size());
  for (const auto& user : users.items) all.push_back(&user);
  return strict_sum(all, &GpuUser::memory_bytes);
}

// A process that the driver does not list still shows in the card's memory, by its context alone.
bool may_have_unlisted_users(const GpuReading& reading) {
  constexpr double less_than_a_context_bytes = 64 * mib;
  const Figure& used = reading.values[GpuMetric::card_memory];
  const Figure listed = listed_memory_bytes(reading.users);
  return !used || !listed || *used - *listed > less_than_a_context_bytes;
}

constexpr const char* one_meter_for_two_dies =
    "its power meter also counts a die that is not the job's alone";

// The job's fraction of the power of a whole module.
Figure fraction_of_module(DieUse one, DieUse other) {
  const auto has = [&](DieUse use) { return one == use || other == use; };
  if (has(DieUse::not_held) || has(DieUse::both_or_unknown) || (has(DieUse::job) && has(DieUse::others)))
    return Absent{one_meter_for_two_dies};
  return has(DieUse::job) ? 1 : 0;
}

struct Tenants {
  std::vector<const GpuUser*> ours;
  std::vector<const GpuUser*> others;
  bool some_untraceable = false;
};

Tenants sort_users(const std::vector<GpuUser>& users, const KnownProcesses& processes, Claim claim) {
  Tenants tenants;
  for (const auto& user : users) {
    const Owner owner = processes.at(user.pid).owner;
    tenants.some_untraceable = tenants.some_untraceable || owner == Owner::untraceable;
    const bool is_other = claim == Claim::shared
                              ? owner != Owner::mps_server
                              : claim != Claim::certain && owner == Owner::stranger && !user.only_draws;
    if (owner == Owner::job) {
      tenants.ours.push_back(&user);
    } else if (is_other) {
      tenants.others.push_back(&user);
    }
  }
  return tenants;
}

// Returns the job's fraction of the power.
Figure divide(const Tenants& tenants, PerGpuMetric<Figure>& values) {
  values[GpuMetric::memory] = strict_sum(tenants.ours, &GpuUser::memory_bytes);
  Figure& utilization = values[GpuMetric::utilization];
  if (tenants.ours.empty()) {
    utilization = 0;
    return 0;
  }
  if (tenants.others.empty()) {
    utilization = values[GpuMetric::card_utilization];
    return 1;
  }
  const Figure ours = strict_sum(tenants.ours, &GpuUser::utilization_percent);
  const Figure others = strict_sum(tenants.others, &GpuUser::utilization_percent);
  utilization = ours ? Figure(std::min(*ours, 100.0)) : ours;
  if (!ours || !others) return ours ? others : ours;
  return *ours > 0 ? *ours / (*ours + *others) : 0;
}

}  // namespace

DieUse JobShare::use_of(const GpuReading& reading, const KnownProcesses& processes) const {
  const Tenants tenants = sort_users(reading.users.items, processes, claim_);
  if (claim_ != Claim::shared && tenants.others.empty()) return DieUse::job;
  if (!reading.users.absent.empty() || tenants.some_untraceable) return DieUse::both_or_unknown;
  if (tenants.ours.empty()) return tenants.others.empty() ? DieUse::nobody : DieUse::others;
  return tenants.others.empty() ? DieUse::job : DieUse::both_or_unknown;
}

GpuSample JobShare::attribute(const GpuIdentity& identity, const GpuReading& reading,
                              const KnownProcesses& processes, bool job_has_ended, DieUse other_die) {
  const Tenants tenants = sort_users(reading.users.items, processes, claim_);
  // Without a process of the job's on it, nothing shows that a guessed card is the right one.
  const bool may_be_anothers = claim_ == Claim::guessed && !tenants.some_untraceable;
  const bool may_hide_others = claim_ != Claim::certain && in_pid_namespace_ &&
                               (!tenants.ours.empty() || may_be_anothers) && may_have_unlisted_users(reading);
  GpuSample sample{.uuid = identity.uuid,
                   .model = identity.model,
                   .is_mig = identity.is_mig,
                   .is_shared = claim_ == Claim::shared || !tenants.others.empty() || may_hide_others,
                   .problem = reading.problem,
                   .values = reading.values,
                   .throttle_reasons = reading.throttle_reasons,
                   .processes = {.absent = reading.users.absent},
                   .number = identity.number};
  if (tenants.ours.empty() && tenants.some_untraceable) {
    sample.processes.absent = "the driver's process ids are not those of this PID namespace";
  }
  for (const GpuUser* user : tenants.ours) {
    sample.processes.items.push_back({user->pid, processes.at(user->pid).name, user->memory_bytes});
  }

  auto& values = sample.values;
  Figure power_fraction = 1;
  if (!sample.is_shared) {
    values[GpuMetric::utilization] = values[GpuMetric::card_utilization];
    const Figure& used = values[GpuMetric::card_memory];
    values[GpuMetric::memory] = used ? used : listed_memory_bytes(reading.users);
  } else if (!sample.processes.absent.empty()) {
    power_fraction = values[GpuMetric::utilization] = values[GpuMetric::memory] =
        Absent{sample.processes.absent};
  } else {
    power_fraction = divide(tenants, values);
    if (may_hide_others && !tenants.ours.empty()) {
      power_fraction = values[GpuMetric::utilization] =
          Absent{"processes outside this PID namespace may use the GPU too"};
    }
  }
  if (identity.module) power_fraction = fraction_of_module(use_of(reading, processes), other_die);
  // The job's processes have only just gone, so the last interval was like the one before.
  if (job_has_ended && tenants.ours.empty() && last_fraction_) power_fraction = last_fraction_;
  last_fraction_ = power_fraction;
  add_energy(identity.is_mig ? Absent{"a MIG instance has no power meter of its own"} : power_fraction,
             sample);
  if (identity.module) leave_out_the_other_die(other_die != DieUse::not_held, sample);
  return sample;
}

// Once the card's energy has been told it must go on, or the job's part so far would pass for the whole.
void JobShare::leave_out_the_other_die(bool is_held, GpuSample& sample) {
  has_held_the_module_ = has_held_the_module_ || is_held;
  auto& values = sample.values;
  if (is_held || !sample.problem.empty()) return;
  values[GpuMetric::power] = Absent{one_meter_for_two_dies};
  if (!has_held_the_module_)
    values[GpuMetric::card_energy] = values[GpuMetric::energy] = Absent{one_meter_for_two_dies};
}

void JobShare::add_energy(const Figure& fraction, GpuSample& sample) {
  Figure& card_energy = sample.values[GpuMetric::card_energy];
  if (!card_energy) {
    sample.values[GpuMetric::energy] = card_energy;
    return;
  }
  // The counter starts again when the driver is reloaded.
  const double step = std::max(0.0, *card_energy - last_counter_.value_or(*card_energy));
  last_counter_ = *card_energy;
  card_energy = card_joules_ += step;
  if (fraction) {
    job_joules_ += step * *fraction;
  } else {
    undivided_joules_ += step;
    why_undivided_ = fraction.reason();
  }
  constexpr double most_undivided = 0.05;
  const bool is_known =
      card_joules_ > 0 ? undivided_joules_ <= card_joules_ * most_undivided : static_cast<bool>(fraction);
  sample.values[GpuMetric::energy] = is_known ? Figure(job_joules_) : Absent{why_undivided_};
}

}  // namespace jobperf::probe
