# libtiercel_blackhole.so, which the library loads at run time, with its firmware built in. It needs GCC for bare RISC-V.
find_program(RISCV_GCC riscv64-unknown-elf-gcc)
find_program(RISCV_OBJCOPY riscv64-unknown-elf-objcopy)
if(NOT TIERCEL_BLACKHOLE OR NOT RISCV_GCC OR NOT RISCV_OBJCOPY)
    return()
endif()
set(blackhole ${PROJECT_SOURCE_DIR}/src/devices/blackhole)

# The cores have no compressed instructions, and of floats neither division nor roots. The integer-only libgcc divides.
execute_process(COMMAND ${RISCV_GCC} -march=rv32im -mabi=ilp32 -print-libgcc-file-name
                OUTPUT_VARIABLE riscv_libgcc OUTPUT_STRIP_TRAILING_WHITESPACE)
file(GLOB firmware_sources CONFIGURE_DEPENDS ${blackhole}/firmware/*.c)
file(GLOB firmware_files CONFIGURE_DEPENDS ${blackhole}/firmware/*)
function(blackhole_firmware name)
    add_custom_command(
        OUTPUT generated/${name}.bin
        COMMAND ${RISCV_GCC} -march=rv32imf_zba_zbb -mabi=ilp32 -mno-fdiv -O2 -fpeel-loops -std=gnu11 -ffreestanding -nostdlib ${ARGN}
                -fno-math-errno -ffp-contract=off -fno-strict-aliasing -fno-tree-loop-distribute-patterns
                -Wall -Wextra -Wshadow $<$<BOOL:${TIERCEL_WERROR}>:-Werror>
                -I${PROJECT_SOURCE_DIR}/src -T ${blackhole}/firmware/firmware.ld ${firmware_sources} ${riscv_libgcc}
                -o generated/${name}.elf
        COMMAND ${RISCV_OBJCOPY} -O binary generated/${name}.elf generated/${name}.bin
        DEPENDS ${firmware_files}
        COMMAND_EXPAND_LISTS)
endfunction()
blackhole_firmware(firmware)

file(GLOB blackhole_sources CONFIGURE_DEPENDS ${blackhole}/*.c ${blackhole}/assembler/*.c ${blackhole}/kernels/*.c)
add_library(tiercel_blackhole_host OBJECT ${blackhole_sources} ${PROJECT_BINARY_DIR}/generated/firmware.bin)
set_source_files_properties(${blackhole}/tensix.c PROPERTIES OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/generated/firmware.bin
                                                            COMPILE_OPTIONS -Wa,-I${PROJECT_BINARY_DIR}/generated)
add_library(tiercel_blackhole MODULE)
target_link_libraries(tiercel_blackhole PRIVATE tiercel_blackhole_host tiercel_core)
target_link_options(tiercel_blackhole PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(modules tiercel_blackhole)
install(TARGETS tiercel_blackhole DESTINATION ${CMAKE_INSTALL_LIBDIR} OPTIONAL)
