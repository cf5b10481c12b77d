# The second library and the tiercel command.
pkg_check_modules(EXTRA_DEPS REQUIRED IMPORTED_TARGET libcurl libcrypto cairo fontconfig libzstd liblz4 sqlite3)
find_package(BZip2 REQUIRED)
pkg_check_modules(SERVER_DEPS REQUIRED IMPORTED_TARGET libmicrohttpd)

tiercel_sources(extra_sources hub store accuracy drives render)
add_library(tiercel_extras STATIC ${extra_sources})
target_link_libraries(tiercel_extras PUBLIC tiercel_core PkgConfig::EXTRA_DEPS BZip2::BZip2)

tiercel_sources(command_sources server cli)
add_executable(tiercel_command ${command_sources})
target_link_libraries(tiercel_command PRIVATE tiercel_extras PkgConfig::SERVER_DEPS)
set_target_properties(tiercel_command PROPERTIES OUTPUT_NAME tiercel)

# The command looks for the demo in share/tiercel, beside itself or beside its bin/.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tiercel)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/demo ${PROJECT_BINARY_DIR}/share/tiercel/demo SYMBOLIC)
