#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "formats/yaml.h"
#include "support/check.h"

static const char sample[] =
    "\xef\xbb\xbf---\r\na: &pair [1, '2'] # note\r\nb: *pair\r\nc:\r\n  - {d: ~, e: 'null'}\r\n";

static void check_read(const char *yaml, size_t size, const char *wanted) {
    json_t *tree;
    char *text;
    check_ok(tc_yaml_parse(yaml, size, &tree, &test_error));
    check_ok(tc_json_write(tree, &text, &test_error));
    assert_string_equal(text, wanted);
    tc_free(text);
}

#define CHECK_READ(literal, wanted) check_read(literal, sizeof(literal) - 1, wanted)

static void scalars_become_strings_and_aliases_their_anchors(void **state) {
    (void)state;
    CHECK_READ(sample, "{\"a\": [\"1\", \"2\"], \"b\": [\"1\", \"2\"], \"c\": [{\"d\": null, \"e\": \"null\"}]}");
    CHECK_READ("- &m {a: 1, b: 2}\n- {b: 3, <<: *m}\n", "[{\"a\": \"1\", \"b\": \"2\"}, {\"b\": \"3\", \"a\": \"1\"}]");
}

static void files_of_opencv_and_ros_are_read(void **state) {
    (void)state;
    static const char matrix[] = "{\"K\": {\"rows\": \"1\", \"data\": [\"0.\", \"1.\"]}}";
    CHECK_READ("%YAML:1.0\n---\nK: !!opencv-matrix\n   rows: 1\n   data: [ 0.,\n       1. ]\n", matrix);
    CHECK_READ("\xef\xbb\xbf%YAML:1.0\r\nK: !!opencv-matrix\r\n   rows: 1\r\n   data: [ 0., 1. ]\r\n", matrix);
    CHECK_READ("# front\n\n%YAML 1.0\n---\nK: {rows: 1, data: [0., 1.]}\n", matrix);
    CHECK_READ("K:\n  rows: 1\n  data:\n  - 0.\n  - 1.\n---\n", matrix);
    CHECK_READ("\xff\xfe%\0Y\0A\0M\0L\0:\0001\0\n\0\xe9\0", "\"é\"");
}

static void check_refused(const char *yaml, const char *text) {
    json_t *tree;
    check_fails(tc_yaml_parse(yaml, strlen(yaml), &tree, &test_error), TIERCEL_BAD_INPUT, text);
    assert_null(tree);
}

static void faults_are_placed(void **state) {
    (void)state;
    check_refused("# nothing\n", "it is empty");
    check_refused("a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: 'c' is given twice");
    check_refused("a: &loop [*loop]", "nothing before this is anchored as 'loop'");
    check_refused("[1]: 2", "a key must be text");
    check_refused("a: 1\n---\na: 2\n", "line 3: a second document");
    check_refused("%YAML:1.0\n---\na: 1\na: 2\n", "line 4: 'a' is given twice");
    check_refused("<<: 1", "takes a mapping");
    check_refused("%TAG ! x\n---\n1", "%TAG directives");
    check_refused("# %TAG\r%TAG ! x\n---\n1", "%TAG directives");
    check_refused("a: cam_%TAG% # %TAG\na: 1\n", "'a' is given twice");
    check_refused("a: 1\n\tb: 2\n", "not valid YAML at line 2");
    check_refused("a:\n\tb: 2\n", "not tabs");
    check_refused("a: 1\nb:\xc2\xa0-2\nc: 3\n", "no-break space");
    check_refused("```yaml\na: 1\n```\n", "Markdown fence");
    check_refused("a: caf\xe9\n", "not UTF-8");
    char deep[2000] = "";
    memset(deep, '[', sizeof deep - 1);
    check_refused(deep, "nested over 64 deep");
}

/* Each line is a list of `width` aliases of the one before. */
static const char *chain(tc_arena *arena, const char *first, int lines, int width) {
    char *text = tc_arena_alloc(arena, strlen(first) + (size_t)lines * (width + 2) * 12, 1), *end = text;
    end += sprintf(end, "- &a0 %s\n", first);
    for (int line = 1; line < lines; line++) {
        end += sprintf(end, "- &a%d [", line);
        for (int i = 0; i < width; i++) end += sprintf(end, "*a%d,", line - 1);
        end += sprintf(end, "]\n");
    }
    return text;
}

static void aliases_count_as_what_they_stand_for(void **state) {
    (void)state;
    tc_arena arena = {0};
    check_refused(chain(&arena, "x", 300000, 1), "line 65: nested over 64 deep");
    check_refused(chain(&arena, "x", 30, 10), "line 7: over the limit of 500000 values");
    check_refused(chain(&arena, tc_arena_format(&arena, "%0100000d", 0), 3, 10), "line 3: over the limit");
    check_refused(tc_arena_format(&arena, "%0*d", TC_MAX_YAML_BYTES + 1, 0), "over the limit of 8 MiB");
    tc_arena_release(&arena);
}

static void a_cut_file_gives_a_tree_or_an_error(void **state) {
    (void)state;
    for (size_t size = 0; size < sizeof sample; size++) {
        json_t *tree;
        const tc_status status = tc_yaml_parse(sample, size, &tree, &test_error);
        assert_int_equal(status, tree ? TIERCEL_OK : TIERCEL_BAD_INPUT);
        json_decref(tree);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_become_strings_and_aliases_their_anchors),
        cmocka_unit_test(files_of_opencv_and_ros_are_read),
        cmocka_unit_test(faults_are_placed),
        cmocka_unit_test(aliases_count_as_what_they_stand_for),
        cmocka_unit_test(a_cut_file_gives_a_tree_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
