#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jobperf {

// Where the command line of sbatch or qsub takes the job's script from.
struct Submission {
  enum class From : std::uint8_t {
    file,
    input,    // standard input
    text,     // sbatch --wrap
    command,  // qsub -- CMD
    nowhere,  // it starts no script, as with --version or qsub -I
  };
  From from = From::input;
  std::vector<std::string> options;
  std::string script;                  // its path, or its text
  std::vector<std::string> arguments;  // the script's, or the whole command
  std::string file_name;               // a script of this name gives the job the name that it would have had
  std::string directive_prefix;        // where qsub is told another than #PBS
};

// Both take the words after the program's name. Wrong usage is left for the program itself to find.
Submission read_sbatch_line(const std::vector<std::string>& words);
Submission read_qsub_line(const std::vector<std::string>& words);

}  // namespace jobperf
