#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/fd.hpp"
#include "store/journal_format.hpp"

namespace jobperf::store {

// Reads a journal as far as it went when it was opened, in constant memory.
class JournalReader {
 public:
  // Throws StoreError if it is no journal that this version can read.
  explicit JournalReader(const std::string& path);

  // Empty if the journal was cut short before its end.
  const std::optional<JournalHeader>& header() const { return header_; }
  // Updates the size, so that records appended since can be read.
  void measure();
  std::uint64_t size() const { return size_; }
  double modified_time() const { return modified_time_; }

  // Where the last whole record ended.
  std::uint64_t position() const { return position_; }
  void seek(std::uint64_t position);
  // Valid until the next call. A torn record counts as never written.
  std::optional<Record> next();
  // Moves to the next whole record, if there is one beyond what next() stopped at.
  bool skip_damage();

 private:
  std::string_view bytes_at(std::uint64_t offset, size_t wanted);
  Frame frame_at(std::uint64_t offset);

  std::string path_;
  os::Fd file_;
  std::uint64_t size_ = 0;
  double modified_time_ = 0;
  std::optional<JournalHeader> header_;
  std::uint64_t position_ = 0;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0;
};

}  // namespace jobperf::store
