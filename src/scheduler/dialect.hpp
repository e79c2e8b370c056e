#pragma once

#include <string_view>

#include "model/diff.hpp"
#include "model/need.hpp"
#include "scheduler/script_request.hpp"

namespace jobperf {

struct ScriptEdit {
  Directives directives;
  Diff diff;
};

// Whether the job's engine has batch scripts.
bool has_directives(const Job& job);

// Changes the job's script to ask for what it needs, in the style that it has. An empty script yields lines
// to paste. No scheduler need be installed. Throws Error for a script that cannot be this job's.
ScriptEdit edit_script(const Job& job, const Need& need, std::string_view script = "");

ScriptRequest read_script_request(const Job& job, std::string_view script);

}  // namespace jobperf
