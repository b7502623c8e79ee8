# The rules of `cmake --install`, for the files that ../CMakeLists.txt has named and built.
# On Linux they give the same tree as the script `install`, which serves those without CMake.
set(libdir lib)
if(CMAKE_INSTALL_LIBDIR)
    set(libdir "${CMAKE_INSTALL_LIBDIR}")
endif()

# The variables in capitals fill in the templates.
set(VERSION ${PROJECT_VERSION})
set(MAJOR ${PROJECT_VERSION_MAJOR})
set(STATIC ${static})
set(LINK_NAME ${link_name})
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
get_filename_component(pkgconfig "${libdir}/pkgconfig" ABSOLUTE BASE_DIR "${prefix}")
file(RELATIVE_PATH TO_PREFIX "${pkgconfig}" "${prefix}")
string(REGEX REPLACE "/$" "" TO_PREFIX "${TO_PREFIX}")

# A line of a template that begins with one of these is a comment on other systems.
foreach(system Linux Windows)
    string(TOUPPER ON_${system} variable)
    set(${variable} "#")
    if(CMAKE_SYSTEM_NAME STREQUAL system)
        set(${variable} "")
    endif()
endforeach()

# Programs then start without LD_LIBRARY_PATH or ldconfig. Distributions want no such path.
set(RPATH "-Wl,-rpath,\${libdir}")
if(WIN32 OR prefix STREQUAL "/usr")
    set(RPATH "")
endif()

install(FILES "${lib}/${static}" DESTINATION "${libdir}")
if(WIN32)
    set(SHARED "pkgconfig/${TO_PREFIX}/bin/${shared}")
    install(PROGRAMS "${lib}/${shared}" DESTINATION bin)
    install(FILES "${lib}/${link_name}" DESTINATION "${libdir}")
else()
    # A link leads the linker to the library.
    set(SHARED ${shared})
    set(links "${PROJECT_BINARY_DIR}/links")
    file(MAKE_DIRECTORY "${links}")
    file(CREATE_LINK ${shared} "${links}/${cargo_shared}" SYMBOLIC)
    install(PROGRAMS "${lib}/${shared}" DESTINATION "${libdir}")
    install(DIRECTORY "${links}/" DESTINATION "${libdir}")
endif()

install(DIRECTORY include/ DESTINATION include FILES_MATCHING PATTERN *.h*)
install(DIRECTORY bindings/fortran/ DESTINATION share/worldgate/fortran
    FILES_MATCHING PATTERN *.f90 PATTERN *.inc)
install(FILES LICENSE-APACHE LICENSE-MIT DESTINATION share/doc/worldgate)
install(FILES packaging/worldgate-targets.cmake DESTINATION "${libdir}/cmake/worldgate")

function(worldgate_install_template name folder)
    configure_file(packaging/${name}.in package/${name} @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/package/${name}" DESTINATION "${libdir}/${folder}")
endfunction()
worldgate_install_template(worldgate.pc pkgconfig)
worldgate_install_template(worldgate-polaris.pc pkgconfig)
worldgate_install_template(worldgate-polaris-engine.pc pkgconfig)
worldgate_install_template(worldgate-config.cmake cmake/worldgate)
worldgate_install_template(worldgate-config-version.cmake cmake/worldgate)
