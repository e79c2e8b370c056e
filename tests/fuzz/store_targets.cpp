#include "analysis/overview.hpp"
#include "fuzz/shown.hpp"
#include "fuzz/targets.hpp"
#include "session/recording_store.hpp"
#include "store/fold.hpp"
#include "store/journal_format.hpp"
#include "store/rollup.hpp"
#include "store/stored_recording.hpp"
#include "support/fake_root.hpp"
#include "view/export.hpp"

// No mutation gets past a checksum, so most inputs are what is inside one.
namespace jobperf::fuzz {
namespace {

using namespace store;

// Whatever a journal holds, it must not make the database unusable.
void fold_journal(std::string_view bytes) {
  static const FakeRoot root({});
  put_file(root, "/journal", bytes);
  const auto database = std::make_shared<Database>();
  fold_journals(database, root.path(), {"journal"}, row_of_recording);
  database->read([&](const Connection& connection) {
    for (Statement row = connection.query("SELECT id FROM jobperf_jobs"); row.step();) {
      const Recording recording = load_recording(database, row.integer(0));
      Report report = report_of(as_last_seen(recording), {.recordings = {recording}}, 0);
      add_overview(8, report);
      show(std::move(report));
      view::export_csv({&recording}, [](const std::string& /*text*/) {});
    }
  });
}

// Each is its type, a digit for its node, and its content uncompressed. Two bytes 0xA5 part them.
void fold_records(std::string_view input) {
  std::string journal = std::string(journal_title) + "1\n";
  for (const auto section : sections(input, "\xa5\xa5")) {
    if (section.size() < 2) continue;
    const auto type = static_cast<RecordType>(section[0]);
    const auto content =
        type == RecordType::sample ? std::string(section.substr(2)) : compress(section.substr(2));
    journal += frame_record({type, 0, std::string{'n', section[1]}, content});
  }
  fold_journal(journal);
}

template <class Read>
void unless_damaged(const Read& read) {
  try {
    read();
  } catch (const Damaged&) {  // NOLINT(bugprone-empty-catch): the right answer to most inputs
  }
}

template <class Value>
void read_as(const std::string& stored) {
  unless_damaged([&] { require(!to_document(from_document<Value>(stored)).empty()); });
}

void read_document(std::string_view input) {
  if (has_long_range(input)) return;
  const std::string stored = compress(input);
  read_as<Job>(stored);
  read_as<SegmentState>(stored);
}

void read_chunk(std::string_view input) {
  const std::string stored = compress(input);
  const Chunk empty = new_chunk(false, 1);
  const auto ignore = [](auto... /*rollup*/) {};
  unless_damaged([&] { decode_rollups(stored, empty.columns, ignore); });
  std::optional<Chunk> chunk;
  unless_damaged([&] { chunk = decode_chunk(stored, empty); });
  if (!chunk) return;
  require(decode_chunk(encode_chunk(*chunk), chunk->successor()).times.size() == chunk->times.size());
  decode_rollups(encode_rollups(*chunk), empty.columns, ignore);
}

}  // namespace

Targets store_targets() {
  return {{"chunk", read_chunk},
          {"document", read_document},
          {"journal", fold_journal},
          {"journal-records", fold_records}};
}

}  // namespace jobperf::fuzz
