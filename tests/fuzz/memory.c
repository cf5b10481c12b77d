/* What the linker puts in place of the library's files and large blocks. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"

enum { LARGEST_BLOCK = 1 << 20 }; /* Small inputs that ask for more would only slow the search. */

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(tc_file_map) __real_tc_file_map, __wrap_tc_file_map;
__typeof__(tc_file_unmap) __real_tc_file_unmap, __wrap_tc_file_unmap;
__typeof__(tc_file_evict) __wrap_tc_file_evict;
__typeof__(posix_memalign) __real_posix_memalign, __wrap_posix_memalign;
__typeof__(mmap) __real_mmap, __wrap_mmap;

/* A copy on the heap, because the sanitizer would miss a read past a file's end within its last page. */
tc_status __wrap_tc_file_map(const char *path, tc_status blame, tc_file *file, tc_error *err) {
    TC_TRY(__real_tc_file_map(path, blame, file, err));
    tc_file mapped = *file;
    if (mapped.size) file->bytes = memcpy(malloc(mapped.size), mapped.bytes, mapped.size);
    __real_tc_file_unmap(&mapped);
    return TIERCEL_OK;
}

void __wrap_tc_file_unmap(tc_file *file) {
    if (file->size) free((void *)file->bytes);
    *file = (tc_file){0};
}

void __wrap_tc_file_evict(const tc_file *file) { (void)file; }

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    return size > LARGEST_BLOCK ? ENOMEM : __real_posix_memalign(block, alignment, size);
}

void *__wrap_mmap(void *address, size_t size, int access, int flags, int file, off_t offset) {
    return file < 0 && size > LARGEST_BLOCK ? MAP_FAILED : __real_mmap(address, size, access, flags, file, offset);
}
/* NOLINTEND(bugprone-reserved-identifier) */
