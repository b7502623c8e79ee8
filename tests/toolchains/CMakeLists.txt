# A user's project for the compilers that are too heavy for `make test`. scripts/cross builds it,
# and looks for fused instructions in the library.
cmake_minimum_required(VERSION 3.19)
project(toolchains C CUDA Fortran)
find_package(worldgate REQUIRED)

add_library(moves STATIC move.cu move.f90)
target_link_libraries(moves PRIVATE worldgate::fortran)
install(TARGETS moves EXPORT moves)
install(EXPORT moves DESTINATION lib/cmake/moves)
