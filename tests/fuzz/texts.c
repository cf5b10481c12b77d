/* What people type: precision policies, and prompts. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "models/sam3/tokenizer.h"
#include "passes/policy_file.h"
#include "targets.h"

tc_status fuzz_policy(tc_file input, tc_arena *arena, tc_error *err) {
    tc_policy policy;
    TC_TRY(memchr(input.bytes, '{', input.size)
               ? tc_policy_read(fuzz_file("policy.json", input), TC_FP32, &policy, err)
               : tc_policy_parse(tc_arena_text(arena, (const char *)input.bytes, input.size), TC_FP32, &policy, err));
    const char *text = tc_policy_text(&policy, arena);
    fuzz_touch(text, strlen(text));
    return TIERCEL_OK;
}

/* A merges.txt, a zero byte, and a prompt. */
tc_status fuzz_tokenizer(tc_file input, tc_arena *arena, tc_error *err) {
    enum { UNMERGED_IDS = 514, CONTEXT = 32 };
    const char *merges = tc_arena_text(arena, (const char *)input.bytes, input.size);
    const size_t length = strlen(merges);
    int vocabulary = UNMERGED_IDS - 1; /* The first line is no merge. */
    for (size_t i = 0; i < length; i++) vocabulary += merges[i] == '\n';
    vocabulary = (int)tc_max(vocabulary, UNMERGED_IDS);

    tc_sam3_tokenizer *tokenizer;
    TC_TRY(tc_sam3_tokenizer_open(fuzz_file("merges.txt", (tc_file){input.bytes, length}), vocabulary, arena,
                                  &tokenizer, err));
    const tiercel_prompt prompt = {merges + tc_min(length + 1, input.size)};
    int32_t ids[CONTEXT];
    int count;
    TC_TRY(tc_sam3_tokenize(tokenizer, &prompt, input.size % 2 ? TC_SAM3_META : TC_SAM3_TRANSFORMERS, CONTEXT, ids,
                            &count, err));
    for (int i = 0; i < count; i++) {
        if (ids[i] < 0 || ids[i] >= vocabulary) abort();
    }
    return TIERCEL_OK;
}
