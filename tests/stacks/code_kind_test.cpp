#include "stacks/code_kind.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace jobperf::stacks {
namespace {

using Sorted = std::pair<CodeKind, std::string_view>;

Sorted sorted(const std::vector<Frame>& frames) {
  const auto [kind, name] = code_of({.frames = frames});
  return {kind, name};
}

TEST(CodeKind, MpiIsNamedByItsOutermostCallWhereverItSpins) {
  EXPECT_EQ(sorted({{"sched_yield", "libc.so.6"},
                    {"PMPI_Wait", "libmpi.so.40"},
                    {"PMPI_Allreduce", "libmpi.so.40"},
                    {"main", "solver"}}),
            Sorted(CodeKind::mpi, "MPI_Allreduce"));
  EXPECT_EQ(sorted({{"", "mca_btl_vader.so"}}), Sorted(CodeKind::mpi, ""));
  EXPECT_EQ(sorted({{"process_vm_readv", "libc.so.6"}, {"MPI_Recv", "static"}}),
            Sorted(CodeKind::mpi_transfer, "MPI_Recv"));
  EXPECT_EQ(sorted({{"MPI_File_write_all", "libmpich.so.12"}}).first, CodeKind::io);
}

TEST(CodeKind, AnUnnamedRoutineOfTheCLibraryCopiesUnlessItHelpsAnother) {
  EXPECT_EQ(sorted({{"", "libc.so.6"}, {"MPI_Recv", "libmpi.so.40"}}).first, CodeKind::mpi_transfer);
  EXPECT_EQ(sorted({{"", "libc.so.6"}, {"poll", "libc.so.6"}, {"MPI_Recv", "libmpi.so.40"}}).first,
            CodeKind::mpi_poll);
  EXPECT_EQ(sorted({{"", "libc.so.6"}, {"", "libevent_core-2.1.so.7"}, {"MPI_Recv", "libmpi.so.40"}}).first,
            CodeKind::mpi_poll);
}

TEST(CodeKind, OpenMpsOwnCodeIsWaitingAndWhatItCallsIsWork) {
  EXPECT_EQ(sorted({{"", "libgomp.so.1"}, {"main", "solver"}}).first, CodeKind::openmp_wait);
  EXPECT_EQ(sorted({{"exp", "libm.so.6"}, {"solve", "solver"}, {"", "libgomp.so.1"}}),
            Sorted(CodeKind::parallel, "solve"));
}

TEST(CodeKind, WithoutNamesThereIsStillTheFile) {
  EXPECT_EQ(sorted({{"", "lmp"}, {"__libc_start_main", "libc.so.6"}}), Sorted(CodeKind::serial, "lmp"));
  EXPECT_EQ(sorted({{"", ""}}), Sorted(CodeKind::serial, "code made at run time"));
  EXPECT_EQ(sorted({{"poll", "libc.so.6"}}).first, CodeKind::unknown);
}

}  // namespace
}  // namespace jobperf::stacks
