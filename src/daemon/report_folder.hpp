#pragma once

#include <memory>
#include <string>

#include "daemon/destination.hpp"

namespace jobperf::daemon {

// Writes each report as the job's owner, so that it works where NFS squashes root. If the folder is
// set-group-id, its group may read the reports too.
std::unique_ptr<Destination> report_folder(std::string path);

}  // namespace jobperf::daemon
