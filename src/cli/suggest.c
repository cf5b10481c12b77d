#include "cli/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

enum { MAX_LENGTH = 63 };

/* Insertions, deletions, replacements and swaps of neighbours count one each; case counts for nothing. */
static int count_edits(const char *a, int a_length, const char *b, int b_length) {
    int edits[MAX_LENGTH + 1][MAX_LENGTH + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i && j) {
                const int differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = tc_min(edits[i - 1][j - 1] + differ, tc_min(edits[i - 1][j], edits[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = tc_min(best, edits[i - 2][j - 2] + 1);
            }
            edits[i][j] = (int)best;
        }
    }
    return edits[a_length][b_length];
}

void tc_suggestion_consider(tc_suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed + strspn(suggestion->typed, "-"), *meant = candidate + strspn(candidate, "-");
    const int typed_length = (int)strnlen(typed, MAX_LENGTH), meant_length = (int)strnlen(meant, MAX_LENGTH);
    const int shared = (int)tc_min(typed_length, meant_length);
    int edits = count_edits(typed, typed_length, meant, meant_length);
    if (edits > 1 && shared >= 3 && strncmp(typed, meant, shared) == 0) edits = 1; /* "benchmark", or "--score" */
    if (edits > (meant_length + 1) / 3 || (suggestion->text[0] && edits >= suggestion->edits)) return;
    suggestion->edits = edits;
    snprintf(suggestion->text, sizeof suggestion->text, "; did you mean '%s'?", candidate);
}
