# Only these files are built for newer processors. The library chooses among them when it opens the CPU.
set(kernels ${PROJECT_SOURCE_DIR}/src/devices/cpu/kernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(${kernels}/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mprfchw")
    set_source_files_properties(${kernels}/avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mfma;-mprfchw")
    set_source_files_properties(${kernels}/avx512_bf16.c PROPERTIES COMPILE_OPTIONS "-mavx512bw;-mavx512bf16")
    set_source_files_properties(${kernels}/amx.c PROPERTIES COMPILE_OPTIONS "-mamx-tile;-mamx-bf16")
endif()

file(GLOB kernel_sources ${kernels}/*.c)
if(TIERCEL_SANITIZE MATCHES fuzzer)
    # The fuzzer's graphs are tiny, and optimising these files would take a third of its build.
    set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -O0)
elseif(TIERCEL_SANITIZE)
    # Sanitized tests spend their time here. With the check of scopes, a kernel's sums could not stay in registers.
    set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -O2 -fno-sanitize-address-use-after-scope)
endif()
