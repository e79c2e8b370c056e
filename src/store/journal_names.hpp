#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"

// A journal's name says which jobs it may hold, so that a reader of one job opens no other journals.
namespace jobperf::store {

inline constexpr std::string_view journal_suffix = ".journal";
inline constexpr std::string_view last_sample_suffix = ".last.journal";

std::string journal_folder(const std::string& database_path);

// For a journal that begins with that job. `followed_id` is what its recorder follows, if that is known.
std::string journal_name_start(const Job& job, std::string_view followed_id);

struct JournalChoice {
  std::vector<std::string> job_ids;  // none stands for all
  // A journal of several tasks is named after the first alone, so another's own number may be in any such.
  bool has_all_of_several_jobs = false;

  bool operator==(const JournalChoice&) const = default;
};

struct ChosenJournals {
  std::vector<std::string> names;     // in the order in which to fold them
  std::vector<std::string> warnings;  // if the folder is there and cannot be read
};

// Those that may hold the jobs.
ChosenJournals choose_journals(const std::string& folder, const JournalChoice& choice);

}  // namespace jobperf::store
