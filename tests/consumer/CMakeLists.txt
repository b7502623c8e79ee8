# A user's project. ROUTE says how it gets Worldgate, and FROM says where.
cmake_minimum_required(VERSION 3.19)
project(consumer C CXX Fortran)

if(ROUTE STREQUAL "find_package")
    find_package(worldgate 99 QUIET PATHS "${FROM}" NO_DEFAULT_PATH)
    if(worldgate_FOUND)
        message(FATAL_ERROR "A version that does not exist was found")
    endif()
    find_package(worldgate 0.1 REQUIRED PATHS "${FROM}" NO_DEFAULT_PATH)
    # Several parts of a project may each ask for it.
    find_package(worldgate 0.1...<99 REQUIRED)
elseif(ROUTE STREQUAL "FetchContent")
    include(FetchContent)
    FetchContent_Declare(worldgate GIT_REPOSITORY "file://${FROM}" GIT_TAG main)
    FetchContent_MakeAvailable(worldgate)
else()
    add_subdirectory("${FROM}" worldgate)
endif()

add_executable(drift drift.c)
target_link_libraries(drift PRIVATE worldgate::worldgate)

add_executable(host host.cpp)
target_include_directories(host PRIVATE .)
target_link_libraries(host PRIVATE worldgate::polaris)

# A library that uses the Fortran module can be exported to further projects.
add_library(model INTERFACE)
target_link_libraries(model INTERFACE worldgate::fortran)
export(TARGETS model FILE model-targets.cmake)

add_executable(drift_fortran drift.f90)
target_link_libraries(drift_fortran PRIVATE model)

# Windows looks for a DLL beside the program.
if(WIN32 AND NOT WORLDGATE_STATIC)
    add_custom_command(TARGET drift POST_BUILD
        COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:worldgate::worldgate> $<TARGET_FILE_DIR:drift>)
endif()
