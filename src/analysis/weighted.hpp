#pragma once

#include "model/figure.hpp"

namespace jobperf {

// A ratio of sums, over only the entries that have both terms.
class Weighted {
 public:
  void add(const Figure& part, const Figure& whole) {
    const Figure& missing = part ? whole : part;
    part_.add(missing ? part : missing);
    whole_.add(missing ? whole : missing);
  }
  void add(const Weighted& other) { add(other.part_, other.whole_); }
  Figure ratio(double scale) const { return jobperf::ratio(part_, whole_, scale); }

 private:
  Figure part_;
  Figure whole_;
};

}  // namespace jobperf
