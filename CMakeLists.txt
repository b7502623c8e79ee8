# For add_subdirectory, FetchContent and `cmake --install`. Cargo does the building.
# See docs/install.md.
cmake_minimum_required(VERSION 3.19...4.4)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(worldgate VERSION ${version} LANGUAGES C)
file(STRINGS ABI_VERSION abi)

option(WORLDGATE_STATIC "Link the static library" OFF)
set(WORLDGATE_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(WORLDGATE_CARGO cargo PATHS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT WORLDGATE_CARGO)
    message(FATAL_ERROR "Building Worldgate needs Rust, and cargo was not found. Set "
                        "WORLDGATE_CARGO, or use find_package on an archive from `make dist`.")
endif()

# Rust has a target for each kind of C compiler on Windows, and its own default may be the other.
set(target "$ENV{CARGO_BUILD_TARGET}")
if(NOT target AND MINGW)
    set(target x86_64-pc-windows-gnu)
elseif(NOT target AND MSVC AND CMAKE_C_COMPILER_ARCHITECTURE_ID STREQUAL "x64")
    set(target x86_64-pc-windows-msvc)
endif()
set(WORLDGATE_RUST_TARGET "${target}" CACHE STRING "Rust's name of the target")

# A debug build of the host gets the optimised library too.
set(cargo_options --release --locked --target-dir "${WORLDGATE_CARGO_TARGET_DIR}")
if(WORLDGATE_RUST_TARGET)
    list(APPEND cargo_options --target ${WORLDGATE_RUST_TARGET})
    if(NOT MSVC)
        list(APPEND cargo_options
            --config "target.${WORLDGATE_RUST_TARGET}.linker='${CMAKE_C_COMPILER}'")
    endif()
elseif(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "Set WORLDGATE_RUST_TARGET, for example to aarch64-unknown-linux-gnu.")
endif()
get_filename_component(built "${WORLDGATE_CARGO_TARGET_DIR}/${WORLDGATE_RUST_TARGET}/release" ABSOLUTE)

# The names of the files. `cargo_shared` is Cargo's name for the shared library, and `shared` is
# the name under which programs load it. `link_name` is the import library on Windows, and
# elsewhere the name that the linker records in a program.
set(cargo build ${cargo_options})
set(static libworldgate.a)
if(WIN32)
    set(cargo_shared worldgate.dll)
    set(shared worldgate.dll)
    set(link_name libworldgate.dll.a)
    if(NOT MINGW)
        set(static worldgate.lib)
        set(link_name worldgate.dll.lib)
    endif()
elseif(APPLE)
    set(cargo_shared libworldgate.dylib)
    set(shared libworldgate.${abi}.dylib)
    set(link_name @rpath/${shared})
    set(cargo rustc --lib ${cargo_options} -- -Clink-arg=-Wl,-install_name,${link_name})
else()
    set(cargo_shared libworldgate.so)
    set(shared libworldgate.so.${abi})
    set(link_name ${shared})
endif()

set(from_cargo "${built}/${static}" "${built}/${cargo_shared}")
if(WIN32)
    list(APPEND from_cargo "${built}/${link_name}")
endif()

# It always runs, because Cargo knows when the library is stale. A target that the environment
# names only at this point would move Cargo's files.
add_custom_target(worldgate_cargo
    COMMAND "${CMAKE_COMMAND}" -E env --unset=CARGO_BUILD_TARGET "${WORLDGATE_CARGO}" ${cargo}
    BYPRODUCTS ${from_cargo}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)

# Programs link and load the files in this folder, which are made from Cargo's.
set(lib "${PROJECT_BINARY_DIR}/lib")
file(MAKE_DIRECTORY "${lib}")
set(libraries "")
macro(worldgate_make_library from to)
    add_custom_command(OUTPUT "${lib}/${to}" DEPENDS "${built}/${from}"
        COMMAND ${ARGN} "${built}/${from}" "${lib}/${to}" VERBATIM)
    list(APPEND libraries "${lib}/${to}")
endmacro()

set(copy "${CMAKE_COMMAND}" -E copy)
worldgate_make_library(${cargo_shared} ${shared} ${copy})
if(WIN32)
    worldgate_make_library(${link_name} ${link_name} ${copy})
endif()
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    worldgate_make_library(${static} ${static}
        "${CMAKE_COMMAND}" -E env "LD=${CMAKE_LINKER}" "OBJCOPY=${CMAKE_OBJCOPY}" "AR=${CMAKE_AR}"
        sh "${PROJECT_SOURCE_DIR}/packaging/hide-symbols")
else()
    worldgate_make_library(${static} ${static} ${copy})
endif()
add_custom_target(worldgate_libraries ALL DEPENDS ${libraries})
add_dependencies(worldgate_libraries worldgate_cargo)

include(packaging/worldgate-targets.cmake)
worldgate_add_targets(
    LIB "${lib}" STATIC ${static} SHARED ${shared} LINK_NAME ${link_name}
    INCLUDE "${PROJECT_SOURCE_DIR}/include" FORTRAN "${PROJECT_SOURCE_DIR}/bindings/fortran")
add_dependencies(worldgate::worldgate worldgate_libraries)

include(packaging/install.cmake)
