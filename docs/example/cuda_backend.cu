#include "backend.h"

namespace example {

__global__ void scale_kernel(float* values, int count, float factor) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= factor;
}

class CudaBackend : public Backend {
 public:
  void scale(std::vector<float>& values, float factor) const override {
    int count = values.size();
    float* copy;
    cudaMalloc(&copy, count * sizeof(float));
    cudaMemcpy(copy, values.data(), count * sizeof(float), cudaMemcpyHostToDevice);
    scale_kernel<<<(count + 255) / 256, 256>>>(copy, count, factor);
    cudaMemcpy(values.data(), copy, count * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(copy);
  }
};

}  // namespace example
