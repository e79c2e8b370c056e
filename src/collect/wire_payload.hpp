#pragma once

#include <string>
#include <string_view>

#include "model/activity.hpp"
#include "model/node_detail.hpp"
#include "model/programs.hpp"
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
std::string encode_fields(const ProgramList& list);
std::string encode_fields(const NodeActivity& activity);
ProgramList decode_programs(std::string_view fields);
NodeActivity decode_activity(std::string_view fields);
NodeDetail decode_detail(std::string_view fields);
NodeSources decode_sources(std::string_view fields);
Sample decode_sample(std::string_view fields);

}  // namespace jobperf::wire
