#pragma once

#include <functional>
#include <map>
#include <string>

#include "http/message.hpp"

namespace jobperf::http {

using Form = std::map<std::string, std::string>;

// Posts to "http://HOST[:PORT]/PATH". Throws std::runtime_error with a clause, also for an answer beyond 64
// MiB.
Response post_form(const std::string& url, const Form& form, int timeout_seconds);

// Posts to the query_range of the Prometheus at that address, and returns the body. Empty if the address is.
std::function<std::string(const Form&)> prometheus_client(const std::string& url);

}  // namespace jobperf::http
