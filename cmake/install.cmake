# What `make install`, the Debian packages and the wheel hold. The modules install themselves.
install(TARGETS tiercel_command)
install(TARGETS tiercel_library EXPORT tiercel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/tiercel.h TYPE INCLUDE)
install(DIRECTORY demo DESTINATION share/tiercel)
if(SKBUILD)
    return() # A wheel cannot hold links, and nothing looks in one for the rest.
endif()

# No release breaks a program that was built against an earlier one, so SOVERSION stays.
set_target_properties(tiercel_library PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME tiercel)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tiercel-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT tiercel NAMESPACE tiercel:: FILE tiercel-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tiercel)
install(FILES ${PROJECT_BINARY_DIR}/tiercel-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/tiercel)

# Its paths start from its own, because the prefix is chosen only when installing.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/tiercel.pc.in tiercel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tiercel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME tiercel)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

# The man page is made from the command's help, which takes running it.
add_custom_target(manual ALL)
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT tiercel.1 DEPENDS tiercel_command packaging/man_page.sh
                       COMMAND ${PROJECT_SOURCE_DIR}/packaging/man_page.sh $<TARGET_FILE:tiercel_command> > tiercel.1)
    target_sources(manual PRIVATE ${PROJECT_BINARY_DIR}/tiercel.1)
    install(FILES ${PROJECT_BINARY_DIR}/tiercel.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT Tiercel CACHE STRING "The Maintainer of the Debian packages")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified) # Left to itself with only this one, CPack would ignore the settings below.
if(TARGET tiercel_cuda)
    list(APPEND CPACK_COMPONENTS_ALL cuda)
endif()
if(TARGET tiercel_dds)
    list(APPEND CPACK_COMPONENTS_ALL live)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME tiercel)
set(CPACK_DEBIAN_UNSPECIFIED_DESCRIPTION "The command, the C library with its header, the manual and a demo.")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_DEPENDS "ca-certificates, fonts-dejavu-core")
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_RECOMMENDS ffmpeg) # Its libraries are loaded only when they are needed.
set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS tiercel-live)
# NVIDIA's libraries come under many package names, or none, so they are not among its dependencies.
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The CUDA device. It needs NVIDIA's driver, cuBLAS, NVRTC and cuDNN 9.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "tiercel (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_LIVE_DESCRIPTION "The DDS module, with which `tiercel live` joins a ROS 2 system.")
set(CPACK_DEBIAN_LIVE_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_LIVE_PACKAGE_DEPENDS "tiercel (= ${PROJECT_VERSION})")
include(CPack)
