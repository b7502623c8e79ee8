/* A host whose maths must stay the C library's. The functions of Rust's runtime never set errno. */
#include <errno.h>
#include <math.h>
#include <worldgate.h>

int main(void) {
    const volatile double zero = 0;
    errno = 0;
    if (!isnan(sqrt(zero - 1)) || errno != EDOM) return 1;
    errno = 0;
    if (!isnan(fmod(1, zero)) || errno != EDOM) return 2;
    wg_world* world = NULL;
    return wg_world_create(NULL, &world) || wg_world_destroy(world);
}
