#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/database.hpp"
#include "store/recording_row.hpp"

namespace jobperf::store {

struct FoldOutcome {
  std::map<std::string, bool>
      open_journals;                  // whose writers are not known to be gone, and if they provably live
  std::vector<std::string> warnings;  // about journals that are left as they are
};

// Takes what is new in those journals into the database, exactly once. Then it removes those whose writers
// are gone, unless the database is only a temporary one.
FoldOutcome fold_journals(const std::shared_ptr<Database>& database, const std::string& folder,
                          const std::vector<std::string>& names, MakeRow make_row);

}  // namespace jobperf::store
