#pragma once

#include <string_view>
#include <vector>

#include "model/job.hpp"

// The text of sacct and sstat.
namespace jobperf::slurm {

inline constexpr char sacct_delimiter = '\x1f';

// The name comes last, where it may hold anything.
inline constexpr std::string_view sacct_fields =
    "JobID,JobIDRaw,Cluster,User,UID,Group,Account,Partition,State,ExitCode,Submit,Start,End,Elapsed,"
    "Timelimit,"
    "NNodes,NodeList,AllocCPUS,ReqCPUS,NTasks,ReqMem,AllocTRES,ReqTRES,TotalCPU,MaxRSS,TRESUsageInTot,"
    "TRESUsageInMax,TRESUsageInMin,TRESUsageOutTot,AdminComment,Comment,JobName";

inline constexpr std::string_view sstat_fields =
    "JobID,NTasks,Nodelist,TRESUsageInTot,TRESUsageInMax,TRESUsageInMin,TRESUsageOutTot";

// The steps that run our samplers carry this name, and are left out of every figure.
inline constexpr std::string_view sampler_step_name = "jobperf-sampler";
inline constexpr std::string_view session_step_name = "jobperf-attach";

// sacct looks up the group's name anew for every row, which takes longer than all other fields together.
enum class Group : bool { left_out, named };

// The sacct command that prints those fields of the selected jobs.
std::vector<std::string> sacct_question(const std::vector<std::string>& selection, Group group);

// A job for each record, with its steps. Records that share an id stay apart.
std::vector<Job> parse_sacct(std::string_view text, char delimiter = sacct_delimiter);

// Adds the usage so far of the running steps. sstat knows no names, so `listed_steps` is the output of
// `scontrol --oneliner show step`.
void add_sstat(std::string_view text, std::string_view listed_steps, Job& job);

}  // namespace jobperf::slurm
