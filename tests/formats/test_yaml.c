#include <string.h>

#include "base/memory.h"
#include "formats/yaml.h"
#include "support/check.h"

static const char sample[] =
    "\xef\xbb\xbf---\r\na: &pair [1, '2'] # note\r\nb: *pair\r\nc:\r\n  - {d: ~, e: 'null'}\r\n";

static void scalars_become_strings_and_aliases_their_anchors(void **state) {
    (void)state;
    json_t *tree;
    char *text;
    check_ok(tc_yaml_parse(sample, strlen(sample), &tree, &test_error));
    check_ok(tc_json_write(tree, &text, &test_error));
    assert_string_equal(text,
                        "{\"a\": [\"1\", \"2\"], \"b\": [\"1\", \"2\"], \"c\": [{\"d\": null, \"e\": \"null\"}]}");
    tc_free(text);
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
    check_refused("a: 1\n---\na: 2\n", "line 2: a second document");
    check_refused("a: 1\n\tb: 2\n", "not valid YAML at line 2");
    check_refused("a:\n\tb: 2\n", "not tabs");
    check_refused("a: 1\nb:\xc2\xa0-2\nc: 3\n", "no-break space");
    check_refused("```yaml\na: 1\n```\n", "Markdown fence");
    check_refused("a: caf\xe9\n", "not UTF-8");
    char deep[2000] = "";
    memset(deep, '[', sizeof deep - 1);
    check_refused(deep, "nested over 64 deep");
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
        cmocka_unit_test(faults_are_placed),
        cmocka_unit_test(a_cut_file_gives_a_tree_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
