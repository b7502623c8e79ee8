// Host code that a compiler would fuse, beside device code.
#include <worldgate.hpp>

__global__ void clear(double* x) { x[threadIdx.x] = 0; }

void move(worldgate::World& world, double* x, const double* v, size_t count, double dt) {
    world.parallel_for(count, [=](size_t index) { x[index] += v[index] * dt; });
}
