#include "backends/cpu/cgroup.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <string>

namespace {

/// The quota that a process would find among these files.
std::optional<int> quota_among(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root =
      testing::TempDir() + "naught-cgroup-" + std::to_string(getpid());
  for (const auto& [name, content] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << content << '\n';
  }
  const auto quota = naught::cpu::cgroup_cpu_quota(root);
  remove_all(root);
  return quota;
}

TEST(Cgroup, TheTightestAncestorDecides) {
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "0::/pod/job"},
                         {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000"},
                         {"sys/fs/cgroup/pod/cpu.max", "250000 100000"}}),
            2);
}

TEST(Cgroup, AContainerSeesItsOwnGroupAtTheMountPoint) {
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "5:memory:/other\n4:cpu,cpuacct:/docker/abc"},
                         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"}}),
            1);
}

TEST(Cgroup, NoQuotaMeansNoLimit) {
  EXPECT_EQ(quota_among({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}),
            std::nullopt);
  EXPECT_EQ(quota_among({}), std::nullopt);
}

}  // namespace
