#pragma once

#include <string>
#include <string_view>

#include "model/sample.hpp"

// The key=value pairs inside a message.
namespace jobperf::wire {

std::string escape(std::string_view text);
std::string unescape(std::string_view text);

std::string encode_fields(const NodeSources& sources);
std::string encode_fields(const Sample& sample);
NodeSources decode_sources(std::string_view fields);
Sample decode_sample(std::string_view fields);

}  // namespace jobperf::wire
