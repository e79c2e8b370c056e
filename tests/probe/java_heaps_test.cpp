#include "probe/java_heaps.hpp"

#include <gtest/gtest.h>

#include <string>

#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

TEST(JavaHeaps, AHeapSizeCountsOnTheCommandLineAndInTheVariablesThatJavaReads) {
  using namespace std::string_literals;
  const FakeRoot root({{"/proc/1/cmdline", "java\0-Xmx2g\0-jar\0a.jar\0"s},
                       {"/proc/2/cmdline", "java\0-jar\0a.jar\0"s},
                       {"/proc/2/environ", "_JAVA_OPTIONS=-Xmx1g\0"s},
                       {"/proc/3/cmdline", "javascript\0"s},
                       {"/proc/4/cmdline", "java\0-jar\0a.jar\0"s},
                       {"/proc/4/environ", "JAVA_OPTS=-Xmx1g\0"s}});
  const Procfs procfs(root.path());
  JavaHeaps heaps;
  heaps.add(procfs,
            {{.pid = 1, .name = "java"}, {.pid = 2, .name = "java"}, {.pid = 3, .name = "javascript"}});
  EXPECT_EQ(heaps.most_sized_by_limit(), 0);
  heaps.add(procfs, {{.pid = 4, .name = "java"}});
  heaps.add(procfs, {});
  EXPECT_EQ(heaps.most_sized_by_limit(), 1);
}

}  // namespace
}  // namespace jobperf::probe
