#include "probe/network_traffic.hpp"

#include <gtest/gtest.h>

#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

TEST(NetworkTraffic, InterfacesWithoutTheLoopback) {
  const auto interfaces = parse_interface_traffic(
      "Inter-|   Receive |  Transmit\n face |bytes packets errs drop fifo frame compressed multicast|bytes "
      "packets\n"
      "    lo: 5 1 0 0 0 0 0 0 5 1 0 0 0 0 0 0\n  eth0:123456789012 7 0 0 0 0 0 0 900 3 0 0 0 0 0 0\n");
  ASSERT_EQ(interfaces.size(), 1);
  EXPECT_EQ(std::tuple(interfaces[0].device, interfaces[0].received_bytes, interfaces[0].sent_bytes),
            std::tuple("eth0", 123456789012, 900));
}

TEST(NetworkTraffic, InfinibandCountsInWordsOfFourBytes) {
  const std::string counters = "/sys/class/infiniband/mlx5_0/ports/1/counters/";
  const FakeRoot root({{counters + "port_rcv_data", "10\n"}, {counters + "port_xmit_data", "25\n"}});
  const auto ports = read_infiniband_traffic(root.path());
  ASSERT_EQ(ports.size(), 1);
  EXPECT_EQ(std::tuple(ports[0].device, ports[0].received_bytes, ports[0].sent_bytes),
            std::tuple("mlx5_0/1", 40, 100));
}

}  // namespace
}  // namespace jobperf::probe
