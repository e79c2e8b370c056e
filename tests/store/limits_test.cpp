#include <gtest/gtest.h>

#include "store/chunk.hpp"
#include "store/documents.hpp"
#include "store/journal_format.hpp"

namespace jobperf::store {
namespace {

template <class Read>
std::string damage_from(const Read& read) {
  try {
    read();
  } catch (const Damaged& damage) {
    return damage.what();
  }
  return "";
}

TEST(StoredLimits, ADocumentNestsOnlySoDeep) {
  const auto nested = [](size_t depth, char item) {
    return damage_from([&] { from_document<StatusChange>(compress(std::string(depth, item) + '\0')); });
  };
  constexpr char list_of_one = '\x81';
  constexpr char endless_text = '\x7f';
  EXPECT_EQ(nested(31, list_of_one), "");
  EXPECT_EQ(nested(1'000'000, list_of_one), "a document is nested too deeply");
  EXPECT_EQ(nested(1'000'000, endless_text), "a document has an unknown item");
}

TEST(StoredLimits, ABlockThatClaimsTooMuchGetsNoMemory) {
  const std::string zstd_start = "\x28\xb5\x2f\xfd\xa0";  // then four bytes of size
  EXPECT_EQ(damage_from([&] { decompress(zstd_start + "\x01\x01\x01\x20"); }),
            "a compressed block has no valid header");
  ByteWriter rows;
  rows.count(65537);
  EXPECT_EQ(damage_from([&] { decode_chunk(compress(rows.bytes), new_chunk(false, 1)); }),
            "a block has too many rows");
}

TEST(StoredLimits, AJournalRecordIsBelow256MiB) {
  const auto bytes_wanted = [](size_t claimed) {
    ByteWriter frame{"\xa5"};
    frame.count(claimed);
    return parse_frame(frame.bytes + std::string(16, '\0')).size;
  };
  constexpr size_t limit = size_t{256} << 20U;
  EXPECT_GT(bytes_wanted(limit - 1), limit);
  EXPECT_EQ(bytes_wanted(limit), 0);
}

}  // namespace
}  // namespace jobperf::store
