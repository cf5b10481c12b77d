/* The addresses are those of chip.h. */
MEMORY {
    code (rwx) : ORIGIN = 0x12000, LENGTH = 0x20000 - 0x12000
    work (rw) : ORIGIN = 0x38000, LENGTH = 0xD8000 - 0x38000
}
PHDRS { image PT_LOAD; variables PT_LOAD; workspace PT_LOAD; }
SECTIONS {
    .image : { KEEP(*(.start)) *(.text* .rodata* .srodata*) } > code : image
    .variables (NOLOAD) : { *(.sbss* .bss*) } > code : variables
    .initialised : { *(.data* .sdata*) } > code : variables
    .workspace (NOLOAD) : { *(.workspace) } > work : workspace
    /DISCARD/ : { *(.eh_frame .comment) }
}
ASSERT(SIZEOF(.initialised) == 0, "a variable has an initial value, which nothing would load")
