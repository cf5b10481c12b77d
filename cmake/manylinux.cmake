# What the wheel of `make wheel` needs before auditwheel copies the shared libraries into it. It is built on Debian.

# These come from their archives, of which the linker takes only what is used. Shared, libtiff would bring JBIG-KIT, which
# is under the GPL; and cairo and fontconfig would need X11 and Expat, which auditwheel expects of every machine.
foreach(name tiff cairo fontconfig expat)
    find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
    list(APPEND archives ${${name}_ARCHIVE})
endforeach()
foreach(target PkgConfig::EXTRA_DEPS PkgConfig::PHOTO_DEPS)
    get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
    list(FILTER libraries EXCLUDE REGEX "/lib(tiff|cairo|fontconfig)\\.so$")
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
endforeach()
# libbsd gives Expat arc4random_buf(), which would otherwise ask for glibc 2.36.
target_link_libraries(tiercel_extras PUBLIC ${archives} pixman-1 freetype png z m jpeg webp zstd Lerc deflate lzma bsd)
foreach(target tiercel_command tiercel_bindings)
    target_sources(${target} PRIVATE packaging/static_libraries.c)
    target_link_options(${target} PRIVATE LINKER:--wrap=stdout,--wrap=stderr,--no-undefined,--as-needed)
endforeach()

# A machine may have neither fonts nor certificates. The builder's own certificates could hold its private authorities.
set(fonts /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf /usr/share/fonts/truetype/dejavu/DejaVuSans-Bold.ttf)
install(FILES ${fonts} DESTINATION share/tiercel/fonts)
execute_process(COMMAND ${Python_EXECUTABLE} -m certifi OUTPUT_VARIABLE certificates OUTPUT_STRIP_TRAILING_WHITESPACE)
install(FILES "${certificates}" DESTINATION share/tiercel)

# For tools/licences.py.
file(GENERATE OUTPUT carried.txt CONTENT "$<JOIN:${archives};${fonts},\n>\n")

# NVIDIA's libraries are not carried, and so neither is the static CUDA runtime. Their Python packages lie beside ours:
# CUDA 13's in one folder, and CUDA 12's in one each. auditwheel makes this an RPATH, by which NVRTC finds its built-ins too.
if(TARGET tiercel_cuda)
    set(folders cudnn cu13 cublas cuda_nvrtc cuda_runtime)
    list(TRANSFORM folders REPLACE "(.+)" "$ORIGIN/../../../nvidia/\\1/lib")
    set_target_properties(tiercel_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Shared INSTALL_RPATH "${folders}")
endif()
