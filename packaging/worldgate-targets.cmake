# Defines the targets, both for an installed package and for a build from source.
# WORLDGATE_STATIC chooses the static library.
function(worldgate_add_targets)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "STATIC;SHARED;SONAME;IMPLIB;INCLUDE;FORTRAN" "")

    if(NOT TARGET worldgate::worldgate)
        if(WORLDGATE_STATIC)
            add_library(worldgate::worldgate STATIC IMPORTED GLOBAL)
            set_target_properties(worldgate::worldgate PROPERTIES IMPORTED_LOCATION "${arg_STATIC}")
            target_compile_definitions(worldgate::worldgate INTERFACE WG_STATIC)
            # What Rust's standard library needs.
            target_link_libraries(worldgate::worldgate INTERFACE
                "$<$<PLATFORM_ID:Linux>:dl;m;rt;util>"
                "$<$<PLATFORM_ID:Windows>:ntdll;userenv;ws2_32;dbghelp>")
        else()
            add_library(worldgate::worldgate SHARED IMPORTED GLOBAL)
            set_target_properties(worldgate::worldgate PROPERTIES
                IMPORTED_LOCATION "${arg_SHARED}"
                IMPORTED_SONAME "${arg_SONAME}"
                IMPORTED_IMPLIB "${arg_IMPLIB}")
        endif()
        target_include_directories(worldgate::worldgate INTERFACE "${arg_INCLUDE}")
        target_link_libraries(worldgate::worldgate INTERFACE "$<$<PLATFORM_ID:Linux>:pthread>")
        # Fused multiply-add would make the results of a user's kernel depend on the processor.
        if(NOT MSVC)
            foreach(language C CXX Fortran)
                target_compile_options(worldgate::worldgate INTERFACE
                    "$<$<COMPILE_LANG_AND_ID:${language},GNU,Clang,IntelLLVM>:-ffp-contract=off>")
            endforeach()
        endif()

        add_library(worldgate::polaris INTERFACE IMPORTED GLOBAL)
        target_include_directories(worldgate::polaris INTERFACE "${arg_INCLUDE}/polaris")
        target_link_libraries(worldgate::polaris INTERFACE worldgate::worldgate)
    endif()

    # A compiled module suits only one compiler, so the user's project builds its own.
    if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET worldgate::fortran)
        set(modules "${CMAKE_CURRENT_BINARY_DIR}/worldgate-modules")
        add_library(worldgate_fortran STATIC EXCLUDE_FROM_ALL "${arg_FORTRAN}/worldgate.f90")
        set_target_properties(worldgate_fortran PROPERTIES
            Fortran_MODULE_DIRECTORY "${modules}"
            POSITION_INDEPENDENT_CODE ON)
        target_include_directories(worldgate_fortran PUBLIC "${modules}" PRIVATE "${arg_FORTRAN}")
        # Otherwise gfortran makes large local arrays static, and threads would share them.
        target_compile_options(worldgate_fortran PUBLIC
            "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-frecursive>")
        target_link_libraries(worldgate_fortran PUBLIC worldgate::worldgate)
        add_library(worldgate::fortran ALIAS worldgate_fortran)
    endif()
endfunction()
