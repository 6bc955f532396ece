// Built for any x86-64 CPU, and run before all other code: an illegal instruction would explain nothing.

#ifdef FRESHET_NEEDS_AVX2

#include <cstdio>
#include <cstdlib>

namespace {

[[gnu::constructor(101)]] void require_avx2() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
    return;
  std::fputs(
      "freshet: this build needs a CPU with AVX2, FMA and BMI2. For this one, build with "
      "-DFRESHET_PORTABLE=ON.\n",
      stderr);
  std::_Exit(1);
}

}  // namespace

#endif
