#pragma once

#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/database.hpp"
#include "store/recording_row.hpp"

namespace jobperf::store {

inline constexpr double no_deadline = std::numeric_limits<double>::infinity();

// Each batch is one transaction, so a fold that is killed loses no more work than that.
struct FoldLimits {
  double deadline = no_deadline;  // after which no further batch begins
  size_t batch_journals = 1000;
  double batch_seconds = 0.5;
  // A journal is split only beyond this, since its job is summed up again after each batch.
  std::uint64_t piece_bytes = 128U << 20U;
};

struct FoldOutcome {
  // Those whose writers are not known to be gone, and whether they provably live.
  std::map<std::string, bool> open_journals;
  std::vector<std::string> warnings;  // about journals that are left as they are
  size_t journals_left = 0;           // at the deadline
  bool missed_a_journal = false;      // another process has removed it
};

// Takes what is new in those journals into the database, exactly once. It removes those whose writers are
// gone, unless the database is only a temporary one.
FoldOutcome fold_journals(const std::shared_ptr<Database>& database, const std::string& folder,
                          const std::vector<std::string>& names, MakeRow make_row,
                          const FoldLimits& limits = {});

}  // namespace jobperf::store
