#include "store/fold.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "model/peak_news.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/identity.hpp"
#include "store/job_rows.hpp"
#include "store/journal_reader.hpp"
#include "store/schema.hpp"
#include "store/segment_writer.hpp"
#include "store/stored_recording.hpp"

namespace jobperf::store {
namespace {

// A writer on another host counts as gone after this long a silence. One that was not starts a new journal.
constexpr double ended_job_silence_seconds = 120;
constexpr double any_job_silence_seconds = 2 * 86400;

struct Progress {
  std::int64_t folded_bytes = 0;
  bool is_closed = false;
  bool is_damaged = false;

  bool operator==(const Progress&) const = default;
};

// A record that passes its checksum and makes no sense. Unlike Damaged, it says nothing of the database.
struct SenselessRecord : std::exception {};

template <class Decode>
auto decoded(const Decode& decode) {
  try {
    return decode();
  } catch (const Damaged&) {
    throw SenselessRecord();
  }
}

template <class Value>
Value document_in(const Record& record) {
  return decoded([&] { return from_document<Value>(record.content); });
}

// Applies one journal's records to its segments.
class RecordFolder {
 public:
  RecordFolder(Connection& connection, std::string journal, const JournalHeader& header)
      : connection_(&connection),
        journal_(std::move(journal)),
        interval_seconds_(header.interval_seconds),
        decoder_(header) {}

  void apply(const Record& record) {
    const auto part = static_cast<std::int64_t>(record.part);
    if (record.type == RecordType::job) return describe(part, document_in<Job>(record));
    if (record.type == RecordType::last_sample) return add_last_sample(record);
    SegmentWriter* writer = writer_of(part);
    if (writer == nullptr) return;
    const std::string node(record.node);
    auto& [timeline, labels] = writer->state();
    if (record.type == RecordType::sample) {
      Sample sample = decoded([&] { return decoder_.decode(record.content, labels[node]); });
      // Over NFS, a sampler's own last sample can arrive before the end of the recorder's journal.
      const auto known = timeline.nodes().find(node);
      if (known == timeline.nodes().end() || !known->second.saw_the_end ||
          sample.time > known->second.latest_time)
        writer->add(node, std::move(sample));
    } else if (record.type == RecordType::gpu_labels) {
      labels[node] = document_in<GpuLabels>(record);
    } else if (record.type == RecordType::sources) {
      timeline.apply(node, document_in<NodeSources>(record));
    } else if (record.type == RecordType::status) {
      timeline.apply(node, document_in<StatusChange>(record));
    } else if (record.type == RecordType::programs) {
      timeline.apply(node, document_in<ProgramList>(record));
    } else if (record.type == RecordType::activity) {
      timeline.apply(node, document_in<SharedActivity>(record));
    } else if (record.type == RecordType::processes) {
      auto [time, processes] = document_in<ProcessList>(record);
      NodeTimeline& listed = timeline.state().nodes[node];
      listed.processes = std::move(processes);
      listed.processes_time = time;
    } else if (record.type == RecordType::earlier_steps) {
      timeline.set_earlier_steps(document_in<std::vector<Step>>(record));
    }
  }

  // Returns the rows of the jobs that have news.
  std::set<std::int64_t> finish() {
    close_writers();
    return jobs_;
  }

 private:
  std::optional<std::int64_t> segment_field(const std::string& field, std::int64_t part) const {
    return connection_->integer("SELECT " + field + " FROM jobperf_takes WHERE journal = ? AND part = ?",
                                journal_, part);
  }

  void describe(std::int64_t part, const Job& job) {
    const std::int64_t row = put_job(*connection_, job);
    jobs_.insert(row);
    if (!segment_field("id", part)) add_segment(*connection_, row, journal_, part, interval_seconds_);
  }

  // It goes on from the latest recorder's samples, unless that recorder heard the sampler's end itself.
  void add_last_sample(const Record& record) {
    ByteReader content(record.content);
    const std::string job_key(decoded([&] { return content.text(); }));
    const std::string node(record.node);
    const auto segment = connection_->integer(
        "SELECT t.id FROM jobperf_takes t JOIN jobperf_jobs j ON j.id = t.job JOIN jobperf_tracks k ON "
        "k.take = "
        "t.id WHERE j.key = ? AND k.node = ? ORDER BY t.first_time DESC LIMIT 1",
        job_key, node);
    if (!segment) return;
    SegmentWriter writer(*connection_, *segment);
    const NodeTimeline& recorded = writer.state().timeline.state().nodes[node];
    Sample sample = decoded([&] { return decoder_.decode(content.rest(), writer.state().labels[node]); });
    if (!is_peak_news(sample) && (recorded.saw_the_end || sample.time <= recorded.latest_time)) return;
    writer.add(node, std::move(sample));
    writer.finish();
    jobs_.insert(connection_->integer("SELECT job FROM jobperf_takes WHERE id = ?", *segment).value_or(0));
  }

  // Null if the job has been deleted.
  SegmentWriter* writer_of(std::int64_t part) {
    constexpr size_t most_open_segments = 128;
    if (const auto open = writers_.find(part); open != writers_.end()) return &open->second;
    const auto segment = segment_field("id", part);
    if (!segment) return nullptr;
    if (writers_.size() >= most_open_segments) close_writers();
    jobs_.insert(segment_field("job", part).value_or(0));
    return &writers_.try_emplace(part, *connection_, *segment).first->second;
  }

  void close_writers() {
    for (auto& [part, writer] : writers_) writer.finish();
    writers_.clear();
  }

  Connection* connection_;
  std::string journal_;
  double interval_seconds_;
  SampleDecoder decoder_;
  std::map<std::int64_t, SegmentWriter> writers_;
  std::set<std::int64_t> jobs_;
};

class Fold {
 public:
  Fold(std::shared_ptr<Database> database, std::string folder, MakeRow make_row, const FoldLimits& limits)
      : database_(std::move(database)), folder_(std::move(folder)), make_row_(make_row), limits_(limits) {}

  FoldOutcome outcome;

  // Returns how many of them it has finished.
  size_t take_in_a_batch(std::span<const std::string> names) {
    size_t finished = 0;
    database_->write([&](Connection& connection) {
      connection_ = &connection;
      const double end_time = os::now() + limits_.batch_seconds;
      connection.transaction([&] {
        while (take_in(names[finished])) {
          if (++finished == std::min(names.size(), limits_.batch_journals) || os::now() >= end_time) break;
        }
        if (!jobs_with_news_.empty()) add_missing_indexes(connection);
        for (const std::int64_t row : std::exchange(jobs_with_news_, {}))
          summarise(database_, connection, row, make_row_);
      });
      for (const auto& path : std::exchange(spent_paths_, {})) {
        if (!database_->is_temporary()) unlink(path.c_str());
      }
    });
    return finished;
  }

 private:
  // False if the journal has more than one piece left.
  bool take_in(const std::string& name) {
    const std::string path = folder_ + "/" + name;
    std::optional<JournalReader> reader;
    try {
      reader.emplace(path);
    } catch (const StoreError& error) {
      if (os::exists(path)) {
        outcome.warnings.push_back(error.cause() + "; remove it if you do not need it.");
      } else {
        outcome.missed_a_journal = true;
      }
      return true;
    }
    const bool writer_is_gone = is_writer_gone(name, *reader);
    const bool had_header = reader->header().has_value();
    reader->measure();  // only now: a writer that is gone adds nothing more

    const Progress before = progress_of(name);
    Progress progress = before;
    const bool is_finished = !had_header || read_news(name, *reader, writer_is_gone, progress);
    if (progress != before) {
      connection_->run("INSERT OR REPLACE INTO jobperf_journals VALUES (?, ?, ?, ?, ?)", name,
                       progress.folded_bytes, os::now(), int{progress.is_closed}, int{progress.is_damaged});
    }
    if (!is_finished) return false;
    if (progress.is_damaged) {
      outcome.warnings.push_back(
          path + " is damaged in places; the rest of it was stored, and it is left for you to remove.");
    } else if (writer_is_gone || progress.is_closed) {
      spent_paths_.push_back(path);
    }
    if (!writer_is_gone && !progress.is_closed) outcome.open_journals.try_emplace(name, false);
    return true;
  }

  Progress progress_of(const std::string& name) const {
    Statement row = connection_->query(
        "SELECT folded_bytes, is_closed, is_damaged FROM jobperf_journals WHERE name = ?", name);
    return row.step() ? Progress{row.integer(0), row.integer(1) != 0, row.integer(2) != 0} : Progress{};
  }

  bool is_writer_gone(const std::string& name, const JournalReader& reader) {
    const auto liveness = reader.header() ? os::liveness_of(reader.header()->writer) : os::Liveness::unknown;
    if (liveness == os::Liveness::alive) outcome.open_journals[name] = true;
    if (liveness != os::Liveness::unknown) return liveness == os::Liveness::dead;
    const auto all_ended = connection_->integer(
        "SELECT min(j.end_time IS NOT NULL) FROM jobperf_takes t JOIN jobperf_jobs j ON j.id = t.job WHERE "
        "t.journal = ?",
        name);
    return os::system_time() - reader.modified_time() >
           (all_ended == 1 ? ended_job_silence_seconds : any_job_silence_seconds);
  }

  bool read_news(const std::string& name, JournalReader& reader, bool writer_is_gone, Progress& progress) {
    reader.seek(static_cast<std::uint64_t>(progress.folded_bytes));
    if (reader.position() >= reader.size()) return true;
    if (!std::exchange(is_checked_, true)) check_for_damage(*connection_);
    RecordFolder records(*connection_, name, *reader.header());
    const std::uint64_t piece_end = reader.position() + limits_.piece_bytes;
    while (reader.position() < piece_end) {
      if (const auto record = reader.next()) {
        progress.is_closed = record->type == RecordType::closing;
        try {
          if (!progress.is_closed) records.apply(*record);
        } catch (const SenselessRecord&) {
          progress.is_damaged = true;
        }
        continue;
      }
      // Over NFS, a living writer's pages may arrive out of order.
      if (!writer_is_gone || !reader.skip_damage()) break;
      progress.is_damaged = true;
    }
    progress.folded_bytes = static_cast<std::int64_t>(reader.position());
    jobs_with_news_.merge(records.finish());
    return reader.position() < piece_end;
  }

  std::shared_ptr<Database> database_;
  std::string folder_;
  MakeRow make_row_;
  FoldLimits limits_;
  Connection* connection_ = nullptr;  // that of the present batch
  std::set<std::int64_t> jobs_with_news_;
  std::vector<std::string> spent_paths_;
  bool is_checked_ = false;
};

// Journals of other hosts stay for a while after they are folded. If merely opening those took all the time,
// no fold would ever reach the others.
std::vector<std::string> with_new_ones_first(Database& database, std::vector<std::string> names) {
  database.read([&](const Connection& connection) {
    if (!has_our_tables(connection)) return;
    const auto is_known = [&](const std::string& name) {
      return connection.integer("SELECT 1 FROM jobperf_journals WHERE name = ?", name).has_value();
    };
    if (std::ranges::none_of(names, is_known)) return;
    std::ranges::stable_partition(names, [&](const std::string& name) {
      return !name.ends_with(last_sample_suffix) && !is_known(name);
    });
  });
  return names;
}

}  // namespace

FoldOutcome fold_journals(const std::shared_ptr<Database>& database, const std::string& folder,
                          const std::vector<std::string>& names, MakeRow make_row, const FoldLimits& limits) {
  Fold fold(database, folder, make_row, limits);
  const bool may_be_cut_short = limits.deadline != no_deadline && names.size() > 1;
  const auto ordered = may_be_cut_short ? with_new_ones_first(*database, names) : names;
  std::span left(ordered);
  while (!left.empty()) {
    left = left.subspan(fold.take_in_a_batch(left));
    if (left.empty() || os::now() >= limits.deadline) break;
    database->let_others_in();
  }
  fold.outcome.journals_left = left.size();
  return std::move(fold.outcome);
}

}  // namespace jobperf::store
