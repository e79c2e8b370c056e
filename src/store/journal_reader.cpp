#include "store/journal_reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "model/text.hpp"

namespace jobperf::store {

JournalReader::JournalReader(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  constexpr size_t longest_title = 32;
  measure();
  const std::string_view start = bytes_at(0, longest_title).substr(0, longest_title);
  if (!journal_title.starts_with(start.substr(0, journal_title.size()))) {
    throw StoreError(Trouble::damaged, path, "it does not start as a journal does");
  }
  const size_t line_end = start.find('\n');
  if (line_end == std::string_view::npos) return;
  const auto version = parse_integer(start.substr(0, line_end).substr(journal_title.size()));
  if (!version) throw StoreError(Trouble::damaged, path, "it names no format");
  if (*version > journal_version)
    throw StoreError(Trouble::newer, path, "format " + std::to_string(*version));

  position_ = line_end + 1;
  if (const auto record = next(); record && record->type == RecordType::header) {
    try {
      header_ = from_document<JournalHeader>(record->content);
      if (!std::isfinite(header_->interval_seconds)) throw Damaged("its interval is no number");
    } catch (const Damaged& damage) {
      throw StoreError(Trouble::damaged, path, damage.what());
    }
  } else if (record || skip_damage()) {
    throw StoreError(Trouble::damaged, path, "its header is lost");
  }
}

void JournalReader::measure() {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0)
    throw StoreError(Trouble::unreadable, path_, os::error_text(errno));
  size_ = static_cast<std::uint64_t>(status.st_size);
  modified_time_ = static_cast<double>(status.st_mtime);
}

void JournalReader::seek(std::uint64_t position) {
  position_ = std::max(position_, position);
}

std::string_view JournalReader::bytes_at(std::uint64_t offset, size_t wanted) {
  constexpr size_t block_bytes = 65536;
  if (offset >= size_) return {};
  if (offset < buffer_offset_ || std::min(offset + wanted, size_) > buffer_offset_ + buffer_.size()) {
    buffer_.resize(std::min<std::uint64_t>(std::max(wanted, block_bytes), size_ - offset));
    const ssize_t count = pread(file_.get(), buffer_.data(), buffer_.size(), static_cast<off_t>(offset));
    if (count != std::ssize(buffer_)) {
      throw StoreError(Trouble::unreadable, path_, count < 0 ? os::error_text(errno) : "it shrank");
    }
    buffer_offset_ = offset;
  }
  return std::string_view(buffer_).substr(offset - buffer_offset_);
}

Frame JournalReader::frame_at(std::uint64_t offset) {
  constexpr size_t enough_for_its_size = 16;
  const std::string_view bytes = bytes_at(offset, enough_for_its_size);
  const Frame frame = parse_frame(bytes);
  const bool needs_more = frame.size > bytes.size() && offset + frame.size <= size_;
  return needs_more ? parse_frame(bytes_at(offset, frame.size)) : frame;
}

std::optional<Record> JournalReader::next() {
  const Frame frame = frame_at(position_);
  if (frame.record) position_ += frame.size;
  return frame.record;
}

bool JournalReader::skip_damage() {
  for (std::uint64_t offset = position_ + 1; offset < size_; ++offset) {
    if (!frame_at(offset).record) continue;
    position_ = offset;
    return true;
  }
  return false;
}

}  // namespace jobperf::store
