#include "stacks/function_name.hpp"

#include <gtest/gtest.h>

#include <string>

namespace jobperf::stacks {
namespace {

TEST(FunctionName, IsWhatAProgrammerWouldSay) {
  const std::initializer_list<std::pair<const char*, const char*>> cases = {
      {"MPI_Recv", "MPI_Recv"},
      {"memcpy@@GLIBC_2.14", "memcpy"},
      {"solve._omp_fn.0", "solve"},
      {".omp_outlined.", ".omp_outlined"},
      {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
      {"_ZNKSt6vectorIiSaIiEE4sizeEv", "std::vector::size"},
      {"_Z3maxIiET_S0_S0_", "max"},
      {"_ZN12_GLOBAL__N_14stepEv.cold", "step"},
      {"_ZN2at12_GLOBAL__N_13addEv", "at::add"},
      {"_ZN12_GLOBAL__N_14stepIiEEvv", "step"},
      {"_Z4nameB5cxx11v", "name"},
      {"_ZZNK4Grid4stepEvENKUliE_clEi", "Grid::step::{lambda}::operator()"},
      {"_ZlsIiEvR4GridT_", "operator<<"},
      {"_ZN4GridixEi", "Grid::operator[]"},
      {"_Znwm", "operator new"},
      {"_Z", "_Z"},
      {"_Z99short", "_Z99short"},
      {"", ""}};
  for (const auto& [symbol, name] : cases) EXPECT_EQ(function_name(symbol), name) << symbol;
}

TEST(FunctionName, IsCutBetweenCharacters) {
  EXPECT_EQ(function_name(std::string(199, 'a') + "ébc"), std::string(199, 'a'));
}

TEST(FunctionName, DoesNotExpandASymbolThatDoublesAtEachReference) {
  std::string symbol = "_ZN4Grid4stepE1AIiiE";
  for (const char last : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    symbol += std::string("S0_IS") + last + "_S" + last + "_E";
  }
  EXPECT_EQ(function_name(symbol), "Grid::step");
}

TEST(FunctionName, DoesNotExpandPacksWithinPacks) {
  const std::string start = "_ZN4GridIiE4stepIJ" + std::string(200, 'i') + "EEEv";
  EXPECT_EQ(function_name(start + "DpT_"), "Grid::step");
  EXPECT_EQ(function_name(start + "DpFvT_DpFvT_DpFvT_DpFvT_DpFvT_EEEEE"), "Grid");
  EXPECT_EQ(function_name(start + "DTcl1fspcl1fT_spcl1fT_spcl1fT_spcl1fT_EEEEEE"), "Grid");
  EXPECT_EQ(function_name("_ZN6sparse8dispatchIiE4spanEv"), "sparse::dispatch::span");
}

}  // namespace
}  // namespace jobperf::stacks
