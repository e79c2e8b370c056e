#pragma once

#include <string>
#include <string_view>

#include "model/node_detail.hpp"
#include "model/sample.hpp"

// The key=value pairs inside a message.
namespace jobperf::wire {

std::string escape(std::string_view text);
std::string unescape(std::string_view text);

// To six decimals.
void append_number(double value, std::string& text);

std::string encode_fields(const NodeSources& sources);
void append_fields(const Sample& sample, std::string& text);
std::string encode_fields(const NodeDetail& detail);
NodeDetail decode_detail(std::string_view fields);
NodeSources decode_sources(std::string_view fields);
Sample decode_sample(std::string_view fields);

}  // namespace jobperf::wire
