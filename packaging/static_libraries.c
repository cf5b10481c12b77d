/* What Debian's static libraries need to be part of the wheel. See cmake/manylinux.cmake. */
#include <stdio.h>
#include <tiffio.h>

/* With this here, the linker leaves out libtiff's own JBIG codec, which calls a library under the GPL. */
int TIFFInitJBIG(TIFF *tiff, int scheme);
int TIFFInitJBIG(TIFF *tiff, int scheme) {
    (void)scheme;
    TIFFErrorExt(TIFFClientdata(tiff), "JBIG", "the wheel has no JBIG decoder");
    return 0;
}

/* The archives were compiled for programs, and so expect these two variables to be in the file that they become part
 * of. The linker's --wrap sends them to copies. */
extern FILE *real_stdout __asm__("__real_stdout"), *real_stderr __asm__("__real_stderr");
FILE *own_stdout __asm__("__wrap_stdout"), *own_stderr __asm__("__wrap_stderr");

__attribute__((constructor)) static void copy_streams(void) {
    own_stdout = real_stdout;
    own_stderr = real_stderr;
}
