#pragma once

#include "model/need.hpp"
#include "scheduler/batch_script.hpp"
#include "scheduler/script_request.hpp"

namespace jobperf::pbs {

// Changes the script's directives to fit the need. The caller fills in the result's lines.
Directives rewrite_directives(const Job& job, const Need& need, BatchScript& script);
ScriptRequest read_script_request(const Job& job, BatchScript& script);

}  // namespace jobperf::pbs
