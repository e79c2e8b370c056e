#pragma once

#include <cstdint>
#include <string>

#include "model/error.hpp"

namespace jobperf::store {

// Stored bytes that make no sense. Whoever knows the file turns it into a StoreError.
class Damaged : public Error {
 public:
  using Error::Error;
};

enum class Trouble : std::uint8_t {
  foreign,
  newer,
  damaged,
  busy,
  unwritable,
  unreadable,
  not_ours,
  interrupted
};

class StoreError : public Error {
 public:
  StoreError(Trouble trouble, const std::string& path, const std::string& detail);
  Trouble trouble() const { return trouble_; }
  // The message without its advice on what to do.
  const std::string& cause() const { return cause_; }

 private:
  Trouble trouble_;
  std::string cause_;
};

}  // namespace jobperf::store
