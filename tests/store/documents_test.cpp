// The first release wrote and read documents with nlohmann/json, so that is the measure of ours.
#include "store/documents.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "store/bytes.hpp"
#include "store/cbor.hpp"

namespace jobperf::store {
namespace {

using Json = nlohmann::json;

std::string cbor_of(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

TEST(Cbor, NumbersOfEveryWidthAreReadAlikeByBoth) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t value : {0L, 23L, 24L, 255L, 256L, 65535L, 65536L, (1L << 32) - 1, 1L << 32, -1L,
                                   -24L, -25L, Limits::max(), Limits::min()}) {
    CborWriter writer;
    writer.integer(value);
    EXPECT_EQ(writer.bytes, cbor_of(value));
    EXPECT_EQ(CborReader(writer.bytes).integer(), value);
    EXPECT_EQ(CborReader(writer.bytes).real(), static_cast<double>(value));
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const double value : {0.0, -1.5, 0.1, 1772352000.25, 1e300, 5e-324, infinity, -infinity}) {
    CborWriter writer;
    writer.real(value);
    EXPECT_EQ(Json::from_cbor(writer.bytes).get<double>(), value);
    EXPECT_EQ(CborReader(cbor_of(value)).real(), value);
  }
  EXPECT_TRUE(std::isnan(CborReader(cbor_of(std::nan(""))).real()));
}

TEST(Documents, FieldsMayComeInAnyOrderAndBeUnknown) {
  Job job{.id = "7", .name = std::string(300, 'x'), .state = "RUNNING", .attempt = 2, .exit_code = -3};
  job.is_exclusive = true;
  job.cpu_seconds = Absent{"no accounting"};
  job.nodes = {{"n1", 4, 0.1, 1}};
  job.earlier_attempts = {Job{.id = "7", .state = "REQUEUED"}};
  const std::string document = to_document(job);

  Json json = Json::from_cbor(decompress(document));
  EXPECT_EQ(json["nodes"], Json::parse(R"([{"name": "n1", "cores": 4, "memory_bytes": 0.1, "gpus": 1}])"));
  EXPECT_EQ(Json({json["exit_code"], json["uid"], json["is_exclusive"], json["cpu_seconds"]}),
            Json::parse(R"([-3, null, true, "no accounting"])"));
  json["later_field"] = {{"id", "8"}};
  json["nodes"][0]["zone"] = {1, 2};
  EXPECT_EQ(to_document(from_document<Job>(compress(cbor_of(json)))), document);
}

TEST(Documents, AValueOfTheWrongTypeIsDamage) {
  for (const char* text : {R"({"id": 7})", R"({"attempt": 1.5})", R"({"is_exclusive": null})",
                           R"({"nodes": "n1"})", R"({"observed_time": true})"})
    EXPECT_THROW(from_document<Job>(compress(cbor_of(Json::parse(text)))), Damaged) << text;
  EXPECT_THROW(from_document<Job>(compress(cbor_of(Json::object()) + "x")), Damaged);
}

}  // namespace
}  // namespace jobperf::store
