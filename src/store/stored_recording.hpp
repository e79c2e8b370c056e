#pragma once

#include <cstdint>
#include <memory>

#include "model/recording.hpp"
#include "store/database.hpp"
#include "store/segment_reader.hpp"

namespace jobperf::store {

// Where recorders overlap, the one that began first counts for as long as it goes on.
Recording load_recording(const std::shared_ptr<Database>& database, std::int64_t job_row);

// Of one segment whose timeline is at hand.
std::shared_ptr<const History> history_of(const std::shared_ptr<Database>& database, Segment segment,
                                          const Timeline& timeline);

}  // namespace jobperf::store
