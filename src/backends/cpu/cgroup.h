#pragma once

#include <filesystem>
#include <optional>

namespace naught::cpu {

/// The tightest CPU quota on this process's control group and its ancestors, in whole CPUs and at
/// least 1. `root` is where /proc and /sys are found.
std::optional<int> cgroup_cpu_quota(const std::filesystem::path& root = "/");

}  // namespace naught::cpu
