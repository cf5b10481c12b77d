/* What BEVDet's release does not reach through the command: files in folders, and hashes of empty ones. */
#include "support/check.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "hub/cache.h"

static char root[] = "/tmp/tiercel-cache-XXXXXX";

static tc_path write_file(const char *folder, const char *name, const char *text) {
    tc_path path;
    check_ok(tc_path_format(&path, &test_error, "%s/%s", folder, name));
    check_ok(tc_path_make_parents(&path, &test_error));
    FILE *file = fopen(path.text, "w");
    check(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path.text);
    return path;
}

static void checksums_are_the_published_ones(void **state) {
    (void)state;
    static const struct {
        tc_checksum_kind kind;
        const char *text, *hex;
    } cases[] = {
        {TC_SHA256, "abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {TC_MD5, "abc", "900150983cd24fb0d6963f7d28e17f72"},
        {TC_GIT_SHA1, "", "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"},
    };
    for (int i = 0; i < 3; i++) {
        const tc_path path = write_file(root, "file", cases[i].text);
        tc_checksum found;
        check_ok(tc_checksum_of_file(path.text, cases[i].kind, &found, &test_error));
        assert_string_equal(found.hex, cases[i].hex);
    }
}

static void a_file_in_a_folder_links_to_its_blob(void **state) {
    (void)state;
    tc_cache cache;
    tc_checksum blob, linked;
    check_ok(tc_cache_locate(&(tc_release){.repository = "owner/name", .revision = "r"}, &cache, &test_error));
    assert_true(tc_checksum_parse("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", 40, &blob));
    write_file(cache.blobs.text, blob.hex, "");
    assert_false(tc_cache_has(&cache, "a/b/file"));
    check_ok(tc_cache_link(&cache, "a/b/file", &blob, &test_error));
    assert_true(tc_cache_has(&cache, "a/b/file"));
    assert_true(tc_cache_checksum(&cache, "a/b/file", &linked));
    assert_string_equal(linked.hex, blob.hex);
}

static void a_path_too_long_is_refused(void **state) {
    (void)state;
    tc_path path;
    check_ok(tc_path_format(&path, &test_error, "%*s", PATH_MAX - 1, ""));
    check_fails(tc_path_format(&path, &test_error, "%*s", PATH_MAX, ""), TIERCEL_BAD_INPUT, "too long");
}

static int set_up(void **state) {
    (void)state;
    return !mkdtemp(root) || setenv("HF_HUB_CACHE", root, 1);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place) {
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksums_are_the_published_ones),
        cmocka_unit_test(a_file_in_a_folder_links_to_its_blob),
        cmocka_unit_test(a_path_too_long_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
