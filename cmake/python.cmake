# libtiercel_extras.so, which gives the Python package its downloads and pictures.
tiercel_sources(binding_sources bindings)
add_library(tiercel_bindings SHARED ${binding_sources})
set_target_properties(tiercel_bindings PROPERTIES OUTPUT_NAME tiercel_extras INSTALL_RPATH $ORIGIN)
# Public names come from libtiercel.so. Internal ones come from the archives, and stay hidden.
target_link_libraries(tiercel_bindings PRIVATE tiercel_extras tiercel_library)
target_link_options(tiercel_bindings PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

# A wheel holds the command, the library, the modules and the demo, and that library.
if(SKBUILD)
    add_custom_target(wheel_contents)
    add_dependencies(wheel_contents tiercel_command tiercel_library tiercel_bindings modules)
    install(TARGETS tiercel_bindings)
endif()
