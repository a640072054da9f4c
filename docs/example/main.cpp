#include <cstdio>

#include "backend.h"

int main() {
  std::vector<float> values{1, 2, 3};
  example::CpuBackend().scale(values, 2);
  std::printf("%g\n", values.back());
}
