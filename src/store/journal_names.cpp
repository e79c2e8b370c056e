#include "store/journal_names.hpp"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "os/fd.hpp"
#include "store/error.hpp"

namespace jobperf::store {
namespace {

// A name is PARENT.RAW.[only[INDEX].]RANDOM[.last].journal.
constexpr std::string_view only_mark = "only";

struct NameParts {
  explicit NameParts(std::string_view name)
      : is_last_sample(name.ends_with(last_sample_suffix)),
        parent(take_until(name, '.')),
        raw(take_until(name, '.')),
        holds_one_job(name.starts_with(only_mark)),
        task(holds_one_job ? take_until(name, '.').substr(only_mark.size()) : "") {}

  bool is_last_sample;
  std::string_view parent;
  std::string_view raw;
  bool holds_one_job;
  std::string_view task;
};

// The 4 of 123_4 or 123[4]. Empty for any other id, such as that of a range of tasks.
std::string task_index_of(std::string_view id) {
  const std::string rest = short_id(id).substr(parent_id(id).size());
  if (rest.empty()) return "";
  const std::string index = parent_id(std::string_view(rest).substr(1));
  return rest == "_" + index || rest == "[" + index + "]" ? index : "";
}

class NameFilter {
 public:
  explicit NameFilter(const JournalChoice& choice)
      : has_all_of_several_jobs_(choice.has_all_of_several_jobs) {
    for (const auto& id : choice.job_ids) tasks_[parent_id(id)].insert(task_index_of(id));
  }

  bool passes(const NameParts& name) const {
    if (tasks_.empty() || (has_all_of_several_jobs_ && !name.holds_one_job)) return true;
    const auto by_parent = tasks_.find(name.parent);
    if (by_parent != tasks_.end() &&
        (name.task.empty() || by_parent->second.contains("") || by_parent->second.contains(name.task)))
      return true;
    const auto by_raw = tasks_.find(name.raw);
    return by_raw != tasks_.end() && by_raw->second.contains("");
  }

 private:
  bool has_all_of_several_jobs_;
  // By an id's number. An empty task stands for all.
  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> tasks_;
};

// Unlike os::list_names, it neither copies nor sorts the thousands of names that are not wanted.
template <class IsWanted>
std::vector<std::string> journals_in(const std::string& folder, const IsWanted& is_wanted) {
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  if (!entries && (errno == ENOENT || errno == ENOTDIR)) return {};
  if (!entries) throw StoreError(Trouble::unreadable, folder, os::error_text(errno));
  std::vector<std::string> names;
  while (const dirent* entry = readdir(entries.get())) {
    const std::string_view name = entry->d_name;
    if (name.ends_with(journal_suffix) && is_wanted(NameParts(name))) names.emplace_back(name);
  }
  return names;
}

// A last sample is lost if it is folded before the journal that it goes on from, and that one may be named
// after another part of the job.
void add_what_last_samples_follow(const std::string& folder, const NameFilter& filter,
                                  std::vector<std::string>& names) {
  std::set<std::string, std::less<>> parents;
  for (const auto& name : names) {
    const NameParts parts(name);
    if (parts.is_last_sample && !parts.holds_one_job && parts.raw != parts.parent)
      parents.emplace(parts.parent);
  }
  for (const auto& name : names) {
    if (const NameParts parts(name); !parts.is_last_sample) parents.erase(std::string(parts.parent));
  }
  if (parents.empty()) return;
  names = journals_in(folder, [&](const NameParts& name) {
    return filter.passes(name) ||
           (!name.is_last_sample && !name.holds_one_job && parents.contains(name.parent));
  });
}

}  // namespace

std::string journal_folder(const std::string& database_path) {
  return database_path + ".journals";
}

std::string journal_name_start(const Job& job, std::string_view followed_id) {
  const std::string parent = parent_id(job.id);
  const std::string raw = parent_id(job.raw_id);
  const std::string task = task_index_of(job.id);
  const bool has_no_parts = job.id.find_first_of("_+[") == std::string::npos;
  const bool is_followed_alone =
      !task.empty() && (short_id(followed_id) == short_id(job.id) || (followed_id == raw && raw != parent));
  return parent + "." + raw + "." +
         (has_no_parts || is_followed_alone ? std::string(only_mark) + task + "." : "");
}

ChosenJournals choose_journals(const std::string& folder, const JournalChoice& choice) {
  const NameFilter filter(choice);
  std::vector<std::string> names;
  try {
    names = journals_in(folder, [&](const NameParts& name) { return filter.passes(name); });
    add_what_last_samples_follow(folder, filter, names);
  } catch (const StoreError& error) {
    return {.warnings = {error.cause() + ", so the newest recordings may be missing."}};
  }
  // A job's journals stay together, so that one batch usually folds them all.
  std::ranges::sort(names, {}, [](const std::string& name) {
    const NameParts parts(name);
    return std::tuple(parts.parent, parts.task, parts.is_last_sample, std::string_view(name));
  });
  return {.names = std::move(names)};
}

}  // namespace jobperf::store
