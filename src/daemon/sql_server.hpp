#pragma once

#include <memory>

#include "config/config.hpp"
#include "daemon/destination.hpp"
#include "daemon/sql_connection.hpp"

namespace jobperf::daemon {

// Throws Error if they are of a later format.
bool has_tables(SqlConnection& connection);

// MariaDB or MySQL. An item is one transaction. It is connected only while there is something to deliver.
std::unique_ptr<Destination> sql_server(config::Database settings);

}  // namespace jobperf::daemon
