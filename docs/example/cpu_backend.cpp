#include "backend.h"

void example::CpuBackend::scale(std::vector<float>& values, float factor) const {
  for (float& value : values) value *= factor;
}
