/* The operator table, against its enum and against docs/operators.md. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "graph/composite.h"
#include "support/check.h"

static void every_code_has_one_row(void **state) {
    (void)state;
    for (int code = 0; code <= TC_OP_CONVERT; code++) {
        const tc_op *op = tc_op_at(code);
        check(op && op == tc_op_get(code) && op->infer && op->reference, "code %d has no whole row", code);
        const tc_op *found = tc_op_find(op->domain ? op->domain : "", op->name);
        check(found == (op->flags & TC_OP_INTERNAL ? NULL : op), "%s is not found as it should be", op->name);
    }
    assert_null(tc_op_at(TC_OP_CONVERT + 1));
    assert_null(tc_op_find("", "BEVPool"));
    assert_null(tc_op_find("bevdet", "Conv"));
}

static bool is_listed(const tc_op *op, const char *start, const char *end) {
    char word[64];
    snprintf(word, sizeof word, "`%s%s%s`", op->domain ? op->domain : "", op->domain ? "." : "", op->name);
    check(memmem(start, end - start, word, strlen(word)), "%s is not listed", word);
    return true;
}

static void the_docs_list_exactly_the_table(void **state) {
    (void)state;
    tc_arena arena = {0};
    tc_file file;
    check_ok(tc_file_map(TIERCEL_SOURCE_DIR "/docs/operators.md", TIERCEL_BAD_INPUT, &file, &test_error));
    const char *page = tc_arena_text(&arena, (const char *)file.bytes, file.size);
    const char *start = strstr(page, "\n|"), *end = strstr(page, "\n## ");
    check(start && end, "the page has no table before its first section");

    int operators = 11, quotes = 0; /* Constant, If, Loop and the sequences' eight are the importer's. */
    for (int i = 0; tc_op_at(i); i++)
        operators += !(tc_op_at(i)->flags & TC_OP_INTERNAL) && is_listed(tc_op_at(i), start, end);
    for (int i = 0; tc_composite_at(i); i++) {
        const tc_op *op = &tc_composite_at(i)->op;
        operators += is_listed(op, start, end) && !tc_op_find("", op->name);
    }
    for (const char *at = start; at < end; at++) quotes += *at == '`';
    assert_int_equal(quotes, 2 * operators);
    tc_file_unmap(&file);
    tc_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_code_has_one_row),
                                       cmocka_unit_test(the_docs_list_exactly_the_table)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
