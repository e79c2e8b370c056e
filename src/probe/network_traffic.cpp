#include "probe/network_traffic.hpp"

#include "model/text.hpp"
#include "os/file.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {

std::vector<Traffic> parse_interface_traffic(std::string_view text) {
  constexpr size_t sent_field = 8;
  std::vector<Traffic> interfaces;
  for (auto line : split(text, '\n')) {
    const auto device = trim(take_until(line, ':'));
    const auto fields = split(line, ' ');
    if (device == "lo" || fields.size() <= sent_field) continue;
    const auto received = parse_number(fields[0]);
    const auto sent = parse_number(fields[sent_field]);
    if (received && sent) interfaces.push_back({std::string(device), *received, *sent});
  }
  return interfaces;
}

std::vector<Traffic> read_infiniband_traffic(const std::string& root) {
  constexpr double bytes_a_count = 4;
  const std::string adapters = root + "/sys/class/infiniband/";
  std::vector<Traffic> ports;
  for (const auto& adapter : os::list_names(adapters)) {
    const std::string folder = adapters + adapter + "/ports/";
    for (const auto& port : os::list_names(folder)) {
      const auto count = [&](const char* name) {
        return single_value(os::read_file(folder + port + name).value_or(""));
      };
      const auto received = count("/counters/port_rcv_data");
      const auto sent = count("/counters/port_xmit_data");
      if (received && sent)
        ports.push_back({(adapter + "/").append(port), *received * bytes_a_count, *sent * bytes_a_count});
    }
  }
  return ports;
}

}  // namespace jobperf::probe
