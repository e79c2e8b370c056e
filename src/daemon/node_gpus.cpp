#include "daemon/node_gpus.hpp"

#include "daemon/dcgm_mapping.hpp"
#include "daemon/log.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"

namespace jobperf::daemon {

NodeGpus::NodeGpus(std::string names_file, std::function<void()> while_waiting)
    : names_file_(std::move(names_file)),
      options_{probe::GpuDetail::everything, std::move(while_waiting)},
      fleet_(std::make_shared<probe::GpuFleet>("", options_)) {}

void NodeGpus::start_drivers() {
  constexpr double driver_start_seconds = 5;
  discover(driver_start_seconds);
}

std::shared_ptr<probe::GpuFleet> NodeGpus::fleet_for(const LocalJob& job) {
  constexpr double patience_seconds = 0.5;
  write_names();
  const bool lacks_some =
      names_.empty() || dcgm_names(job.gpu_list, names_).size() < split(job.gpu_list, ',').size();
  if (lacks_some && fleet_->vendors(0) != nullptr && os::now() >= next_discovery_time_) {
    constexpr double pause_seconds = 60;
    discover(patience_seconds);
    next_discovery_time_ = os::now() + pause_seconds;
  }
  return fleet_;
}

void NodeGpus::discover(double patience_seconds) {
  fleet_ = std::make_shared<probe::GpuFleet>("", options_);
  fleet_->vendors(patience_seconds);
  write_names();
}

void NodeGpus::write_names() {
  std::string names;
  for (const auto& reader : fleet_->readers())
    names += reader->identity().uuid + " " + dcgm_name(reader->identity()) + "\n";
  if (std::exchange(names_, names) == names) return;
  try {
    os::put_file(names_file_, names, os::private_file_mode, os::Sync::no);
  } catch (const std::exception& error) {
    log_line(error.what());
  }
}

}  // namespace jobperf::daemon
