#include "store/removal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <set>
#include <span>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "store/error.hpp"
#include "store/journal_names.hpp"
#include "store/journal_reader.hpp"
#include "store/schema.hpp"

namespace jobperf::store {
namespace {

using Keys = std::set<std::string>;

struct Erasure {
  std::uint64_t offset = 0;
  std::string frame;  // as long as the one that it replaces
};

struct JournalContents {
  bool has_unwanted = false;
  bool has_others = false;
  std::uint64_t folded_bytes = 0;
  std::vector<Erasure> erasures;
};

JournalContents folded_contents(const Connection& connection, const std::string& name, const Keys& keys) {
  JournalContents contents;
  Statement jobs = connection.query(
      "SELECT j.key FROM jobperf_takes t JOIN jobperf_jobs j ON j.id = t.job WHERE t.journal = ?", name);
  while (jobs.step()) (keys.contains(jobs.text(0)) ? contents.has_unwanted : contents.has_others) = true;
  contents.folded_bytes = static_cast<std::uint64_t>(
      connection.integer("SELECT folded_bytes FROM jobperf_journals WHERE name = ?", name).value_or(0));
  return contents;
}

// Empty for a record that names no job, or makes no sense.
std::string job_key_in(const Record& record) {
  try {
    if (record.type == RecordType::job) return from_document<Job>(record.content).key();
    return record.type == RecordType::last_sample ? std::string(ByteReader(record.content).text()) : "";
  } catch (const Damaged&) {
    return "";
  }
}

void add_unfolded_contents(const std::string& path, const Keys& keys, JournalContents& contents) {
  JournalReader reader(path);
  reader.seek(contents.folded_bytes);
  do {
    for (std::uint64_t offset = reader.position(); auto record = reader.next(); offset = reader.position()) {
      const std::string key = job_key_in(*record);
      if (key.empty()) continue;
      (keys.contains(key) ? contents.has_unwanted : contents.has_others) = true;
      record->type = RecordType::erased;
      if (keys.contains(key)) contents.erasures.push_back({offset, frame_record(*record)});
    }
  } while (reader.skip_damage());
}

// Samples count only after a description of their job, so the first of those goes last.
bool erase_in_place(const std::string& path, const std::vector<Erasure>& erasures) {
  if (erasures.empty()) return true;
  const os::Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const auto overwrite = [&](const Erasure& erasure) {
    return pwrite(file.get(), erasure.frame.data(), erasure.frame.size(),
                  static_cast<off_t>(erasure.offset)) == std::ssize(erasure.frame);
  };
  return file && std::ranges::all_of(erasures | std::views::reverse, overwrite) && fdatasync(file.get()) == 0;
}

void remove_from_journal(const std::string& path, const Keys& keys, JournalContents contents) {
  try {
    add_unfolded_contents(path, keys, contents);
  } catch (const StoreError&) {
    return;  // a fold cannot read it either, and has said so
  }
  if (!contents.has_unwanted) return;
  const bool is_done =
      contents.has_others ? erase_in_place(path, contents.erasures) : unlink(path.c_str()) == 0;
  if (!is_done && errno != ENOENT) throw StoreError(Trouble::unwritable, path, os::error_text(errno));
}

void remove_from_journals(const Connection& connection, const std::string& folder,
                          const std::vector<Unwanted>& recordings) {
  Keys keys;
  JournalChoice choice;
  for (const auto& [key, job_id] : recordings) {
    keys.insert(key);
    choice.job_ids.push_back(job_id);
  }
  const bool has_tables = has_our_tables(connection);
  for (const auto& name : choose_journals(folder, choice).names) {
    remove_from_journal(std::string(folder).append("/").append(name), keys,
                        has_tables ? folded_contents(connection, name, keys) : JournalContents());
  }
}

// A journal's row outlasts its file by far, as another host may go on seeing the file and must not fold it
// again.
void forget_old_journals(Connection& connection, const std::string& folder) {
  constexpr double kept_seconds = 7 * 86400;
  Statement old = connection.query(
      "SELECT name FROM jobperf_journals WHERE folded_time < ? AND name NOT IN (SELECT journal FROM "
      "jobperf_takes)",
      os::now() - kept_seconds);
  while (old.step()) {
    if (!os::exists(folder + "/" + old.text(0)))
      connection.run("DELETE FROM jobperf_journals WHERE name = ?", old.text(0));
  }
}

// The steps start small and double, so that on a full disk each makes room for undoing the next.
void remove_rows(Database& database, std::span<const std::string> keys) {
  for (size_t step = 1; !keys.empty(); step *= 2) {
    const auto batch = keys.first(std::min(step, keys.size()));
    keys = keys.subspan(batch.size());
    database.write_without_room([&](Connection& connection) {
      connection.run_script("PRAGMA temp_store = MEMORY");  // the temporary folder may be as full
      connection.transaction([&] {
        for (const auto& key : batch) connection.run("DELETE FROM jobperf_jobs WHERE key = ?", key);
        if (keys.empty()) forget_old_journals(connection, journal_folder(database.path()));
      });
    });
  }
}

}  // namespace

// The journals go first: that makes room, and no fold can then bring a deleted job back.
void remove_recordings(Database& database, const std::vector<Unwanted>& recordings) {
  const std::string& path = database.path();
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    throw StoreError(Trouble::unwritable, path, os::error_text(errno));
  database.read([&](const Connection& connection) {
    check_for_damage(connection);
    remove_from_journals(connection, journal_folder(path), recordings);
  });
  std::vector<std::string> stored_keys;
  database.read([&](const Connection& connection) {
    if (!has_our_tables(connection)) return;
    for (const auto& recording : recordings) {
      if (connection.integer("SELECT id FROM jobperf_jobs WHERE key = ?", recording.key))
        stored_keys.push_back(recording.key);
    }
  });
  remove_rows(database, stored_keys);
}

}  // namespace jobperf::store
