#include "cli/commands.hpp"

#include <algorithm>
#include <array>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

// Declares a command's function where the table names it, so that no header has to.
#define ENTRY(function)             \
  [](const Arguments& arguments) {  \
    int function(const Arguments&); \
    return function(arguments);     \
  }
#define SCHEDULER_FLAGS " --cluster -engine --timeout -debug"
#define RECORDING_FLAGS " -record-db --started"
#define LIST_FILTERS "--since --until --user --account --partition --state --name"
#define PAGE_FLAGS " -http -http-port -http-disable-auth"

namespace jobperf::cli {

int report_command(const Arguments& arguments);

namespace {

int report_in_its_mode(const Arguments& arguments) {
  if (arguments.load) return load_command(arguments);
  return arguments.watch || arguments.http ? watch_command(arguments) : report_command(arguments);
}

void check_report(Arguments& arguments) {
  if (arguments.record && arguments.load) throw UsageError("Choose -record or -load");
  if (arguments.is_one_of_several && (arguments.watch || arguments.http))
    throw UsageError(std::string(arguments.watch ? "-w" : "-http") + " takes one job at a time");
}

// Nobody looks at most of these jobs while they run, and the memory peak does not depend on the rate.
void set_batch_defaults(Arguments& arguments) {
  constexpr double unwatched_rate_seconds = 10;
  arguments.record = true;
  if (!arguments.has_rate && !arguments.http) arguments.rate_seconds = unwatched_rate_seconds;
}

void check_why(Arguments& arguments) {
  if (!arguments.job.empty() && !arguments.program.empty())
    throw UsageError("Name a job or a command, not both");
}

void check_list(Arguments& arguments) {
  const JobQuery& query = arguments.list.query;
  if (arguments.json && arguments.list.csv) throw UsageError("Choose --json or --csv");
  const bool shapes_output = arguments.json || arguments.list.csv || !arguments.output_path.empty() ||
                             !arguments.list.sort.empty() || !arguments.list.group_by.empty();
  if (arguments.command == "list" && arguments.http && shapes_output)
    throw UsageError("With -http the page sorts and groups, and nothing is printed; give only filters");
  if (query.since_time && query.until_time && query.until_time <= query.since_time)
    throw UsageError("--until must be later than --since");
}

void check_compare(Arguments& arguments) {
  if (arguments.more_jobs.size() < 2)
    throw UsageError("Name two jobs or more, as in 'jobperf compare 123 124'");
  check_list(arguments);
}

void check_advise(Arguments& arguments) {
  check_list(arguments);
  const std::string& format = arguments.format;
  if (!format.empty() && !is_listed(find_command("advise")->formats, format))
    throw UsageError("--format is snakemake or nextflow, not '" + format + "'");
  if (!format.empty() && (arguments.json || arguments.list.csv))
    throw UsageError("Choose one of --format, --json and --csv");
  arguments.advises_workloads = std::ranges::any_of(arguments.typed_flags, [](std::string_view typed) {
    return is_listed(LIST_FILTERS " -load --format", take_until(typed, '='));
  });
  if (!arguments.advises_workloads && arguments.more_jobs.empty())
    throw UsageError(
        "Name a job, as in 'jobperf advise 123', or choose many, as in 'jobperf advise --since 7d'");
  if (arguments.advises_workloads && !arguments.script_path.empty())
    throw UsageError(
        "--script goes with the ids of that script's jobs alone, and not with filters or --format");
  if (arguments.write && arguments.script_path.empty()) throw UsageError("--write needs --script FILE");
  if (!arguments.script_path.empty() && !arguments.output_path.empty() &&
      os::resolve_path(arguments.script_path) == os::resolve_path(arguments.output_path))
    throw UsageError("--output would overwrite the script; --write changes it");
}

void choose_export_format(Arguments& arguments) {
  std::string& format = arguments.format;
  const std::string path = lower_case(arguments.output_path);
  const bool is_html = path.ends_with(".html") || path.ends_with(".htm");
  if (format.empty() && (arguments.json || path.ends_with(".json"))) format = "json";
  if (format.empty()) format = is_html ? "html" : "csv";
  if (format != "csv" && format != "json" && format != "html")
    throw UsageError("--format is csv, json or html, not '" + format + "'");
}

void check_prune(Arguments& arguments) {
  if (!arguments.older_than_seconds) throw UsageError("Say which to delete, as in --older-than 90d");
}

void check_shell(Arguments& arguments) {
  if (arguments.topic != "bash" && arguments.topic != "zsh") throw UsageError("completion takes bash or zsh");
}

// A job in place of a command gets the report's help.
void check_topic(Arguments& arguments) {
  const std::string& topic = arguments.topic;
  const bool is_job = topic.find_first_of("0123456789") == 0 && !contains(topic, " ");
  if (find_command(topic) == nullptr && !is_job) throw UsageError("There is no command '" + topic + "'");
}

}  // namespace

// clang-format off
constexpr auto command_table = std::to_array<Command>({
    {.name = "", .run = report_in_its_mode, .operands = Operands::job_in_turn, .usage = "[JOB]",
     .summary = "The report. Without JOB: the job that it runs in, else your only running job, else a list "
                "of your jobs",
     .example = "-w 123",
     .flags = "-w -rate -record -load --json --steps --processes --all --output"
              PAGE_FLAGS RECORDING_FLAGS SCHEDULER_FLAGS,
     .check = check_report},
    {.name = "submit", .run = ENTRY(submit_command), .operands = Operands::other_line,
     .usage = "[OPTIONS] SCRIPT",
     .summary = "sbatch or qsub, with their options: records the job, and ends its log with the report. "
                "jobperf's own flags come first",
     .example = "submit -rate 30s --nodes=2 job.sh input.dat",
     .flags = "-rate -record-db --json --steps -engine" PAGE_FLAGS, .unlisted_flags = "-record -debug"},
    {.name = "batch", .run = ENTRY(batch_command), .operands = Operands::program, .usage = "-- CMD...",
     .summary = "Inside a job: run a command, record every node, and write the final report to stderr",
     .example = "batch -- srun ./solver   # after exec, as a script's last line",
     .flags = "-w -rate -record-db --json --steps --all --output -engine --timeout -debug" PAGE_FLAGS,
     .unlisted_flags = "-record --environment-from", .check = set_batch_defaults},
    {.name = "run", .run = run_command, .operands = Operands::program, .usage = "-- CMD...",
     .summary = "Run and measure a command, with or without a scheduler. The report goes to stderr",
     .example = "run -- make -j8",
     .flags = "-w -rate -record -record-db --json --steps --processes --all --output -debug" PAGE_FLAGS},
    {.name = "top", .run = ENTRY(top_command), .operands = Operands::job, .usage = "[JOB]",
     .summary = "A full-screen live view, down to the processes", .example = "top 123",
     .flags = "-rate -load --cluster -engine --timeout" RECORDING_FLAGS,
     .refused_flags = "--json --output -debug"},
    {.name = "why", .run = ENTRY(why_command), .operands = Operands::job_and_program,
     .usage = "[JOB | -- CMD...]",
     .summary = "Where a running job's time goes, and what holds it back; or the same for a command",
     .example = "why 123 --for 30s",
     .flags = "--for --no-stacks -record --json --all --output" RECORDING_FLAGS SCHEDULER_FLAGS,
     .check = check_why},
    {.name = "attach", .run = ENTRY(attach_command), .operands = Operands::job_and_program,
     .usage = "[JOB] [-- CMD...]",
     .summary = "A shell or command inside the running job",
     .example = "attach 123 --node gpu07 -- nvidia-smi",
     .flags = "--node" SCHEDULER_FLAGS, .refused_flags = "--json --output"},
    {.name = "list", .run = ENTRY(list_command), .operands = Operands::jobs, .usage = "[JOB...]",
     .summary = "Many jobs, a row each, with what they wasted; with -http, in a browser",
     .example = "list --since 30d --sort waste",
     .flags = LIST_FILTERS " --sort --group-by --csv --json --output -load" PAGE_FLAGS
              RECORDING_FLAGS SCHEDULER_FLAGS,
     .unlisted_flags = "--steps --processes", .check = check_list},
    {.name = "advise", .run = ENTRY(advise_command), .operands = Operands::jobs, .usage = "[JOB...]",
     .summary = "What to request next time: for those jobs, or with list's filters for each workload",
     .example = "advise 123 --script job.sh",
     .flags = LIST_FILTERS " --script --write --format --csv --json --output -load" RECORDING_FLAGS
              SCHEDULER_FLAGS,
     .formats = "snakemake nextflow", .check = check_advise},
    {.name = "compare", .run = ENTRY(compare_command), .operands = Operands::jobs, .usage = "JOB JOB...",
     .summary = "Runs of the same work side by side, and which size to choose", .example = "compare 123 124",
     .flags = "--csv --json --output" RECORDING_FLAGS SCHEDULER_FLAGS, .check = check_compare},
    {.name = "seff", .run = report_in_its_mode, .operands = Operands::job_in_turn, .usage = "JOB",
     .summary = "The lines of Slurm's seff, with jobperf's figures", .example = "seff 123",
     .flags = "-load --output" RECORDING_FLAGS SCHEDULER_FLAGS, .refused_flags = "--json"},
    {.name = "doctor", .run = ENTRY(doctor_command), .operands = Operands::job, .usage = "[JOB]",
     .summary = "What can be measured here, and why not the rest", .example = "doctor 123",
     .flags = "--json --output" SCHEDULER_FLAGS},
    {.name = "export", .run = ENTRY(export_command), .operands = Operands::job, .usage = "[JOB]",
     .summary = "A recording's samples, or its page", .example = "export 123 --output job.html",
     .flags = "--format --json --processes --output" RECORDING_FLAGS SCHEDULER_FLAGS,
     .unlisted_flags = "-load", .formats = "csv json html", .check = choose_export_format},
    {.name = "url", .run = ENTRY(url_command), .operands = Operands::job_in_turn, .usage = "[JOB]",
     .summary = "The link to that job's page, with its secret", .example = "url 123",
     .flags = SCHEDULER_FLAGS, .refused_flags = "--output"},
    {.name = "url list", .run = ENTRY(url_command), .operands = Operands::none,
     .summary = "The same for the page of list -http", .example = "url list",
     .flags = SCHEDULER_FLAGS, .refused_flags = "--output"},
    {.name = "recordings", .run = ENTRY(recordings_command), .operands = Operands::none,
     .summary = "List your recordings", .example = "recordings --started yesterday",
     .flags = "--json --output" RECORDING_FLAGS SCHEDULER_FLAGS},
    {.name = "recordings list", .run = ENTRY(recordings_command), .operands = Operands::none,
     .flags = "--json --output" RECORDING_FLAGS SCHEDULER_FLAGS},
    {.name = "recordings delete", .run = ENTRY(recordings_command), .operands = Operands::jobs,
     .usage = "JOB...",
     .summary = "Delete those jobs' recordings", .example = "recordings delete 123",
     .flags = "--json --output" RECORDING_FLAGS SCHEDULER_FLAGS},
    {.name = "recordings prune", .run = ENTRY(recordings_command), .operands = Operands::none,
     .usage = "--older-than AGE",
     .summary = "Delete old recordings", .example = "recordings prune --older-than 90d",
     .flags = "--older-than --json --output" RECORDING_FLAGS SCHEDULER_FLAGS, .check = check_prune},
    {.name = "completion", .run = ENTRY(completion_command), .operands = Operands::topic, .usage = "bash|zsh",
     .summary = "A script that completes commands, flags and job ids",
     .example = "completion bash > ~/.local/share/bash-completion/completions/jobperf",
     .flags = "--output", .unlisted_flags = "--format", .check = check_shell},
    {.name = "completion jobs", .run = ENTRY(complete_jobs_command), .operands = Operands::none,
     .flags = "--output" SCHEDULER_FLAGS, .unlisted_flags = "--format"},
    {.name = "completion words", .run = ENTRY(complete_words_command), .operands = Operands::program},
    {.name = "help", .run = ENTRY(help_command), .operands = Operands::topic, .usage = "[COMMAND]",
     .summary = "A command's own flags, with an example", .example = "help list",
     .flags = "--output", .check = check_topic},
    {.name = "version", .run = ENTRY(version_command), .operands = Operands::job, .flags = "--output"},
});
// clang-format on

std::span<const Command> commands() {
  return command_table;
}

const Command* find_command(std::string_view name) {
  const auto* found = std::ranges::find(command_table, name, &Command::name);
  return found == command_table.end() ? nullptr : found;
}

bool is_listed(std::string_view list, std::string_view name) {
  return std::ranges::count(split(list, ' '), name) > 0;
}

}  // namespace jobperf::cli
