#pragma once

#include <string>
#include <vector>

#include "probe/gpu/device.hpp"

// dcgm-exporter's job-mapping folder: a file for each GPU, with a job id on each line.
namespace jobperf::daemon {

// "3", or "3.7" for a MIG instance.
std::string dcgm_name(const probe::GpuIdentity& gpu);

// Translates a list of indices or UUIDs. `known` has a line "UUID NAME" for each GPU; other UUIDs are left
// out.
std::vector<std::string> dcgm_names(const std::string& list, const std::string& known);

// Puts the job in those GPUs' files, and takes it out of all others. Any user can hold the folder's lock, so
// it waits only so long for that. Throws std::system_error.
void map_job(const std::string& folder, const std::string& job_id, const std::vector<std::string>& names,
             double patience_seconds);

}  // namespace jobperf::daemon
