#pragma once

#include <memory>

#include "config/config.hpp"
#include "daemon/destination.hpp"

namespace jobperf::daemon {

// MariaDB or MySQL. An item is one transaction. It is connected only while there is something to deliver.
std::unique_ptr<Destination> sql_server(config::Database settings);

}  // namespace jobperf::daemon
