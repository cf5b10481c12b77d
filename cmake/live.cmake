# `tiercel live`. Only its module, libtiercel_dds.so, needs Cyclone DDS.
tiercel_sources(live_sources live)
tiercel_sources(dds_sources live/dds)
list(REMOVE_ITEM live_sources ${dds_sources})
target_sources(tiercel_extras PRIVATE ${live_sources})
if(NOT TIERCEL_LIVE)
    return()
endif()

# The module reads samples through structures that are internal to this series.
pkg_check_modules(CYCLONE QUIET IMPORTED_TARGET CycloneDDS>=0.10 CycloneDDS<0.11)
if(NOT CYCLONE_FOUND)
    message(STATUS "Cyclone DDS 0.10 was not found, so `tiercel live` will lack its module")
    return()
endif()

# These stay out of the compilation database: clang-tidy 14 loses track of va_start when it analyses a file twice.
add_library(tiercel_dds_base OBJECT src/base/error.c src/base/memory.c)
set_target_properties(tiercel_dds_base PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(tiercel_dds MODULE ${dds_sources})
target_link_libraries(tiercel_dds PRIVATE tiercel_dds_base PkgConfig::CYCLONE)
add_dependencies(modules tiercel_dds)
install(TARGETS tiercel_dds DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT live OPTIONAL)
