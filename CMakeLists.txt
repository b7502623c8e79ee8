# For add_subdirectory and FetchContent. Cargo does the building. See docs/install.md.
cmake_minimum_required(VERSION 3.19...3.25)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(worldgate VERSION ${version} LANGUAGES C)

option(WORLDGATE_STATIC "Link the static library" OFF)
set(WORLDGATE_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
set(WORLDGATE_RUST_TARGET "" CACHE STRING "Rust's name of the target, when cross-compiling")
find_program(WORLDGATE_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT WORLDGATE_CARGO)
    message(FATAL_ERROR "Building Worldgate needs Rust, and cargo was not found. Set "
                        "WORLDGATE_CARGO, or use find_package on an archive from `make dist`.")
endif()

# A debug build of the host gets the optimised library too.
set(cargo "${WORLDGATE_CARGO}" build --release --locked --target-dir "${WORLDGATE_CARGO_TARGET_DIR}")
if(WORLDGATE_RUST_TARGET)
    list(APPEND cargo --target ${WORLDGATE_RUST_TARGET})
    if(NOT MSVC)
        list(APPEND cargo --config "target.${WORLDGATE_RUST_TARGET}.linker='${CMAKE_C_COMPILER}'")
    endif()
elseif(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "Set WORLDGATE_RUST_TARGET, for example to aarch64-unknown-linux-gnu.")
endif()
get_filename_component(built "${WORLDGATE_CARGO_TARGET_DIR}/${WORLDGATE_RUST_TARGET}/release" ABSOLUTE)

set(static "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}worldgate${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(soname libworldgate.so.${PROJECT_VERSION_MAJOR})
if(MSVC)
    set(shared "${built}/worldgate.dll")
    set(implib "${shared}.lib")
    set(give_soname "")
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Programs load the library under its SONAME, which Cargo does not give the file.
    set(shared "${PROJECT_BINARY_DIR}/lib/${soname}")
    set(implib "")
    set(give_soname COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${built}/libworldgate.so" "${shared}")
    install(CODE "execute_process(
        COMMAND \"${PROJECT_SOURCE_DIR}/packaging/install\" \"${built}\" \"\${CMAKE_INSTALL_PREFIX}\"
                \"${CMAKE_INSTALL_LIBDIR}\"
        RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR \"Worldgate could not be installed\")
    endif()")
else()
    message(FATAL_ERROR "Worldgate builds for Linux, and for Windows with MSVC.")
endif()

# It always runs, because Cargo knows when the library is stale.
add_custom_target(worldgate_cargo ALL
    COMMAND ${cargo} ${give_soname}
    BYPRODUCTS "${static}" "${shared}" ${implib}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)

include(packaging/worldgate-targets.cmake)
worldgate_add_targets(
    STATIC "${static}" SHARED "${shared}" SONAME ${soname} IMPLIB "${implib}"
    INCLUDE "${PROJECT_SOURCE_DIR}/include" FORTRAN "${PROJECT_SOURCE_DIR}/bindings/fortran")
add_dependencies(worldgate::worldgate worldgate_cargo)
