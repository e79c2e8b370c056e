#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobperf::pbs {

// One term of a select, such as "2:ncpus=4:mem=8gb".
class Chunk {
 public:
  explicit Chunk(std::string_view text);

  double count() const;
  std::string text() const;
  // Empty if the term does not name it.
  std::string value(std::string_view name) const;
  // A count, or a size in bytes.
  double amount(std::string_view name, double fallback) const;
  void set(const std::string& name, const std::string& value);

 private:
  std::vector<std::string> parts_;
};

std::vector<Chunk> chunks_of(std::string_view select);

// What the server gave each chunk that does not name the resource: its share of what the others left.
double default_amount(const std::vector<Chunk>& chunks, std::string_view name, double total);

}  // namespace jobperf::pbs
