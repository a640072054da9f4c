#pragma once

#include <vector>

namespace example {

class Backend {
 public:
  virtual ~Backend() = default;
  virtual void scale(std::vector<float>& values, float factor) const = 0;
};

class CpuBackend : public Backend {
 public:
  void scale(std::vector<float>& values, float factor) const override;
};

}  // namespace example
