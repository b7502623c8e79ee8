# Defines the targets, both for an installed package and for a build from source.
#
# STATIC and SHARED are the libraries, relative to the folder LIB. WORLDGATE_STATIC chooses between
# them. LINK_NAME is the import library on Windows, and elsewhere the name that programs record.
function(worldgate_add_targets)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "LIB;STATIC;SHARED;LINK_NAME;INCLUDE;FORTRAN" "")

    if(NOT TARGET worldgate::worldgate)
        if(WORLDGATE_STATIC)
            set(file "${arg_STATIC}")
            add_library(worldgate::worldgate STATIC IMPORTED GLOBAL)
            target_compile_definitions(worldgate::worldgate INTERFACE WG_STATIC)
            # What Rust's standard library needs.
            target_link_libraries(worldgate::worldgate INTERFACE
                "$<$<PLATFORM_ID:Linux>:dl;m;rt;util>"
                "$<$<PLATFORM_ID:Darwin>:iconv>"
                "$<$<PLATFORM_ID:Windows>:ntdll;userenv;ws2_32;dbghelp>")
        else()
            set(file "${arg_SHARED}")
            add_library(worldgate::worldgate SHARED IMPORTED GLOBAL)
            if(WIN32)
                set_property(TARGET worldgate::worldgate
                    PROPERTY IMPORTED_IMPLIB "${arg_LIB}/${arg_LINK_NAME}")
            else()
                set_property(TARGET worldgate::worldgate PROPERTY IMPORTED_SONAME "${arg_LINK_NAME}")
            endif()
        endif()
        get_filename_component(file "${arg_LIB}/${file}" ABSOLUTE)
        set_property(TARGET worldgate::worldgate PROPERTY IMPORTED_LOCATION "${file}")
        target_include_directories(worldgate::worldgate INTERFACE "${arg_INCLUDE}")
        target_link_libraries(worldgate::worldgate INTERFACE
            "$<$<NOT:$<PLATFORM_ID:Windows,Darwin>>:pthread>")
        worldgate_forbid_fusing()

        add_library(worldgate::polaris INTERFACE IMPORTED GLOBAL)
        target_include_directories(worldgate::polaris INTERFACE "${arg_INCLUDE}/polaris")
        target_link_libraries(worldgate::polaris INTERFACE worldgate::worldgate)

        add_library(worldgate::polaris_engine INTERFACE IMPORTED GLOBAL)
        target_include_directories(worldgate::polaris_engine INTERFACE
            "${arg_INCLUDE}/polaris/execution")
        target_link_libraries(worldgate::polaris_engine INTERFACE worldgate::polaris)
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
        # A user's library can be exported when it links an imported target, but not an alias.
        add_library(worldgate::fortran INTERFACE IMPORTED GLOBAL)
        target_link_libraries(worldgate::fortran INTERFACE worldgate_fortran)
    endif()
endfunction()

# Fused multiply-add would make the results of a user's kernel depend on the processor.
function(worldgate_forbid_fusing)
    set(flag -ffp-contract=off)
    if(MSVC)
        # MSVC itself does not fuse unless it is asked to, from Visual Studio 2022 on.
        set(options "$<$<OR:$<COMPILE_LANG_AND_ID:C,Clang>,$<COMPILE_LANG_AND_ID:CXX,Clang>>:/clang:${flag}>")
    else()
        set(options "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=${flag}>")
        foreach(language C CXX CUDA Fortran)
            list(APPEND options
                "$<$<COMPILE_LANG_AND_ID:${language},GNU,Clang,AppleClang,IntelLLVM,LLVMFlang>:${flag}>")
        endforeach()
    endif()
    target_compile_options(worldgate::worldgate INTERFACE ${options})
endfunction()
