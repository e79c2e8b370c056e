#include "probe/cgroup_meter.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "model/units.hpp"
#include "os/system.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

// A cgroup of version 2 whose memory a test moves at moments of its own choice, which a kernel cannot offer.
class ScriptedCgroup final : public Cgroup {
 public:
  explicit ScriptedCgroup(double limit_bytes) : limit_bytes_(limit_bytes) {}

  void hold(double bytes, bool in_huge_pages = false) {
    const double faults =
        std::max(0.0, bytes - stat.anonymous_bytes) / (in_huge_pages ? 2 * mib : os::page_bytes());
    stat.faults += faults;
    if (in_huge_pages) *stat.huge_faults += faults;
    stat.anonymous_bytes = bytes;
    charge();
  }
  void cache(double bytes) {
    stat.cache_bytes = bytes;
    charge();
  }
  void charge() {
    if (const double excess = stat.listed_bytes() - limit_bytes_; excess > 0) {
      stat.cache_bytes -= excess;
      stat.mapped_bytes = std::min(stat.mapped_bytes, stat.cache_bytes);
      ++hits_;
    }
    mark_bytes_ = std::max(mark_bytes_, stat.listed_bytes());
  }

  std::optional<double> cpu_seconds() override { return 0; }
  std::optional<CgroupMemory> memory() override {
    return CgroupMemory{stale.value_or(stat), stat.listed_bytes(), mark_bytes_};
  }
  std::optional<double> charged_bytes() override { return stat.listed_bytes(); }
  double limit_hits() override { return hits_; }
  std::vector<MemoryStat> memory_of_leaves() override { return {stat}; }
  std::optional<double> memory_limit_bytes() override { return limit_bytes_; }
  void add_events(Sample& /*sample*/, bool /*thorough*/) override {}

  MemoryStat stat{.reclaimable_kernel_bytes = 0, .faults = 1, .huge_faults = 0, .refaults = 0};
  std::optional<MemoryStat> stale;  // what memory.stat says while it is behind

 private:
  double limit_bytes_;
  double mark_bytes_ = 0;
  double hits_ = 0;
};

struct MeteredJob {
  explicit MeteredJob(double limit_bytes = 4 * gib) : cgroup(limit_bytes), meter(cgroup, root.path()) {
    cgroup.hold(2 * mib);
    glance();
  }

  void glance(double after_seconds = 0.2) {
    time += after_seconds;
    if (meter.has_news(time)) meter.add(meter.read().value(), hints, time);
  }
  double figure(Metric metric) const {
    Sample sample;
    meter.add_to(sample, true);
    return sample.values[metric].value();
  }
  double peak_mib() const { return figure(Metric::memory_peak) / mib; }
  double upper_mib() const { return figure(Metric::memory_peak_upper) / mib; }

  FakeRoot root{FakeRoot::Files{{"/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n"}}};
  ScriptedCgroup cgroup;
  CgroupMemoryMeter meter;
  ProcessHints hints;
  double time = 0;
};

// The most that the kernel's batches add to a bound, on a node of any size.
constexpr double slack_mib = 70;

TEST(CgroupMeter, ASpikeBetweenTwoLooksShowsInTheMarkWhateverItsPages) {
  for (const bool in_huge_pages : {false, true}) {
    MeteredJob job;
    job.cgroup.hold(1200 * mib, in_huge_pages);
    job.cgroup.hold(4 * mib);
    job.glance();
    EXPECT_NEAR(job.peak_mib(), 1200, 5);
    EXPECT_GE(job.upper_mib(), 1200);
    EXPECT_EQ(job.figure(Metric::memory_peak_lower), 4 * mib);
  }
}

bool sample_is_read(MeteredJob& job, std::optional<double> cpu_seconds, double after_seconds = 10) {
  job.time += after_seconds;
  if (job.meter.is_at_rest(cpu_seconds, job.time)) return false;
  job.meter.add(job.meter.read().value(), job.hints, job.time);
  return true;
}

TEST(CgroupMeter, ASampleIsReadUnlessTheJobHasNotRunAndItsCountsHaveSettled) {
  MeteredJob job;
  for (const double after_seconds : {10, 1, 1, 10}) EXPECT_TRUE(sample_is_read(job, 1, after_seconds));
  EXPECT_FALSE(sample_is_read(job, 1));

  job.cgroup.hold(500 * mib);
  job.cgroup.hold(2 * mib);
  EXPECT_TRUE(sample_is_read(job, 1.1));
  EXPECT_NEAR(job.peak_mib(), 500, 5);
  for (int sample = 0; sample < 3; ++sample) EXPECT_TRUE(sample_is_read(job, std::nullopt));
}

TEST(CgroupMeter, PagesThatASleepingJobLosesAreNews) {
  MeteredJob job;
  job.cgroup.cache(100 * mib);
  while (sample_is_read(job, 1)) ASSERT_LT(job.time, 30);
  job.cgroup.cache(0);
  EXPECT_TRUE(sample_is_read(job, 1));
  EXPECT_EQ(job.figure(Metric::cache), 0);
  EXPECT_TRUE(sample_is_read(job, 1));
  EXPECT_FALSE(sample_is_read(job, 1));

  job.cgroup.cache(256 * kib);
  EXPECT_TRUE(sample_is_read(job, 1));
  EXPECT_FALSE(sample_is_read(job, 1));
}

TEST(CgroupMeter, ASpikeThatPushesCacheOutIsBoundedThoughTheMarkStandsStill) {
  MeteredJob job(2 * gib);
  job.cgroup.cache(3 * gib);
  job.glance();
  job.cgroup.hold(1100 * mib, true);
  job.cgroup.hold(2 * mib);
  job.glance();
  EXPECT_GE(job.upper_mib(), 1100);
  EXPECT_LT(job.upper_mib(), 1100 + slack_mib);
}

TEST(CgroupMeter, AJobThatStreamsThroughTheCacheKeepsASmallBound) {
  MeteredJob job(2 * gib);
  job.cgroup.hold(30 * mib);
  for (int look = 0; look < 100; ++look) {
    job.cgroup.cache(look % 40 == 39 ? 0 : job.cgroup.stat.cache_bytes + (300 * mib));
    job.glance();
  }
  EXPECT_NEAR(job.peak_mib(), 30, 1);
  EXPECT_LT(job.upper_mib(), 30 + slack_mib);
}

TEST(CgroupMeter, WhatMemoryStatLacksWhileItIsBehindIsHeldAndHidesNoLaterSpike) {
  MeteredJob job;
  job.cgroup.stale = job.cgroup.stat;
  job.cgroup.hold(200 * mib);
  job.glance();
  EXPECT_EQ(job.figure(Metric::memory), 200 * mib);

  job.cgroup.stale.reset();
  job.cgroup.hold(2 * mib);
  job.glance();
  job.cgroup.hold(300 * mib);
  job.cgroup.hold(3 * mib);
  job.glance();
  EXPECT_NEAR(job.peak_mib(), 300, 5);
}

TEST(CgroupMeter, TheKernelsMemoryIsNeededUnlessItCanBeReclaimed) {
  MeteredJob job;
  job.cgroup.stat.kernel_bytes = 306 * mib;
  job.cgroup.stat.reclaimable_kernel_bytes = 200 * mib;
  job.cgroup.hold(141 * mib);
  job.glance();
  EXPECT_EQ(job.figure(Metric::memory), 141 * mib);
  EXPECT_EQ(job.peak_mib(), 247);
}

TEST(CgroupMeter, MappedFilesAreNeededAlsoIfAnotherJobPaidForThem) {
  MeteredJob paying;
  paying.cgroup.cache(1500 * mib);
  paying.cgroup.stat.mapped_bytes = 1000 * mib;
  paying.glance();
  EXPECT_EQ(paying.peak_mib(), 1002);
  EXPECT_EQ(paying.figure(Metric::mapped_peak), 1000 * mib);

  MeteredJob borrowing;
  borrowing.hints.mapped_file_bytes = 1000 * mib;
  borrowing.cgroup.hold(3 * mib);
  borrowing.glance();
  EXPECT_EQ(borrowing.peak_mib(), 1003);
}

TEST(CgroupMeter, SharedMemoryCountsOnceThoughItIsMappedToo) {
  MeteredJob job;
  job.cgroup.stat.shared_bytes = job.cgroup.stat.mapped_bytes = 600 * mib;
  job.cgroup.cache(500 * mib);
  job.glance();
  EXPECT_EQ(job.peak_mib(), 602);
}

TEST(CgroupMeter, RereadingMappedFilesIsThrashingAndRereadingOthersIsNot) {
  for (const bool is_mapped : {true, false}) {
    MeteredJob job(500 * mib);
    for (int look = 0; look < 10; ++look) {
      job.cgroup.stat.mapped_bytes = is_mapped ? 600 * mib : 0;
      job.cgroup.cache(600 * mib);
      job.cgroup.stat.major_faults += 10;
      *job.cgroup.stat.refaults += 25000;
      job.glance();
    }
    EXPECT_NEAR(job.figure(Metric::thrash), is_mapped ? 2 : 0, 0.01);
  }
}

TEST(CgroupMeter, TheBoundsAlwaysHoldWhateverHappensBetweenLooks) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](double most) { return std::uniform_real_distribution(0.0, most)(random); };
    MeteredJob job(2 * gib);
    double truth = 2 * mib;
    for (int move = 0; move < 40; ++move) {
      const double choice = up_to(4);
      if (choice < 1) {
        job.cgroup.hold(up_to(up_to(2 * gib)), up_to(2) < 1);
        truth = std::max(truth, job.cgroup.stat.anonymous_bytes);
        job.time += 0.2;
      } else if (choice < 2) {
        const double bytes = up_to(gib);
        job.cgroup.cache(job.cgroup.stat.cache_bytes + bytes);
        job.time += bytes / (2 * gib);
      } else if (choice < 2.3) {
        job.cgroup.cache(up_to(job.cgroup.stat.cache_bytes));
      } else {
        job.glance(0);
      }
    }
    job.glance();
    EXPECT_LE(job.figure(Metric::memory_peak_lower), truth) << seed;
    EXPECT_GE(job.figure(Metric::memory_peak_upper), truth) << seed;
  }
}

}  // namespace
}  // namespace jobperf::probe
