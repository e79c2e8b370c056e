#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobperf::probe {

// The whole node's traffic since it booted. The kernel does not count it for each job.
struct Traffic {
  std::string device;
  double received_bytes = 0;
  double sent_bytes = 0;
};

// From /proc/net/dev, without the loopback device.
std::vector<Traffic> parse_interface_traffic(std::string_view text);

// RDMA bypasses network interfaces, so each InfiniBand or RoCE port ("mlx5_0/1") is read too. `root` goes
// before /sys.
std::vector<Traffic> read_infiniband_traffic(const std::string& root = "");

}  // namespace jobperf::probe
