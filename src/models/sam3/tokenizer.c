#include "models/sam3/tokenizer.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/numbers.h"
#include "formats/json.h"
#include "models/sam3/cleaning.h"
#include "models/weights.h"

/* Ids: the bytes, the same where they end a word, what each merge gives in order of rank, and the two marks. */
enum { WORD_END = 256, FIRST_MERGED = 512, MARKS = 2 };

typedef struct {
    int32_t left, right, merged;
} merge;

struct tc_sam3_tokenizer {
    merge *merges; /* sorted by their pairs */
    int merge_count;
    uint8_t byte_ids[256];
};

static int by_pair(const void *first, const void *second) {
    const merge *a = first, *b = second;
    return a->left != b->left ? a->left - b->left : a->right - b->right;
}

/* ---- merges.txt. `ids` maps a symbol, as that file spells it, to its id. */

static bool name_symbol(json_t *ids, const char *spelling, size_t length, int id) {
    return json_object_setn_new_nocheck(ids, spelling, length, json_integer(id)) == 0;
}

static bool is_printable(int byte) { return (byte > 32 && byte < 127) || (byte > 160 && byte != 173); }

/* Printable bytes come first and are spelled as themselves; the others are spelled from U+0100 on. */
static bool name_bytes(tc_sam3_tokenizer *t, json_t *ids) {
    enum { PRINTABLE = 188 };
    for (int byte = 0, printable = 0, others = 0; byte < 256; byte++) {
        char spelling[12];
        const size_t length = utf8proc_encode_char(is_printable(byte) ? byte : 0x100 + others, (uint8_t *)spelling);
        const int id = t->byte_ids[byte] = is_printable(byte) ? printable++ : PRINTABLE + others++;
        memcpy(spelling + length, "</w>", 5);
        if (!name_symbol(ids, spelling, length, id) || !name_symbol(ids, spelling, length + 4, id + WORD_END))
            return false;
    }
    return true;
}

static tc_status read_merge(tc_sam3_tokenizer *t, json_t *ids, const char *line, size_t length, tc_error *err) {
    char joined[512];
    const char *space = length < sizeof joined ? memchr(line, ' ', length) : NULL;
    const size_t left_length = space ? space - line : 0, right_length = length - left_length - 1;
    const json_t *left = json_object_getn(ids, line, left_length);
    const json_t *right = space ? json_object_getn(ids, space + 1, right_length) : NULL;
    if (!left || !right) return tc_fail(err, TIERCEL_BAD_MODEL, "expected two known symbols with a space between them");
    const int id = FIRST_MERGED + t->merge_count;
    t->merges[t->merge_count++] = (merge){(int32_t)json_integer_value(left), (int32_t)json_integer_value(right), id};
    memcpy(mempcpy(joined, line, left_length), space + 1, right_length);
    return name_symbol(ids, joined, length - 1, id) ? TIERCEL_OK : tc_out_of_memory(err);
}

static tc_status read_merges(tc_sam3_tokenizer *t, json_t *ids, tc_file file, int wanted, tc_error *err) {
    if (!ids || !name_bytes(t, ids)) return tc_out_of_memory(err);
    const char *text = (const char *)file.bytes;
    size_t at = file.size >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3) ? 3 : 0;
    for (int number = 1; at < file.size && t->merge_count < wanted; number++) {
        const char *line = text + at, *newline = memchr(line, '\n', file.size - at);
        size_t length = newline ? (size_t)(newline - line) : file.size - at;
        at += length + 1;
        while (length && (line[length - 1] == '\r' || line[length - 1] == ' ')) length--;
        if (!length || (!t->merge_count && memmem(line, length, "#version", 8))) continue;
        TC_TRY_IN(read_merge(t, ids, line, length, err), err, "line %d", number);
    }
    if (t->merge_count != wanted) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "it has %d merges, and the weights need %d", t->merge_count, wanted);
    }
    qsort(t->merges, wanted, sizeof *t->merges, by_pair);
    return TIERCEL_OK;
}

tc_status tc_sam3_tokenizer_open(const char *weights, int vocabulary, tc_arena *arena, tc_sam3_tokenizer **out,
                                 tc_error *err) {
    const int wanted = vocabulary - FIRST_MERGED - MARKS;
    if (wanted < 0) {
        return tc_fail(err, TIERCEL_BAD_MODEL, "%s: a vocabulary of %d tokens is too small for CLIP's tokenizer",
                       weights, vocabulary);
    }
    tc_sam3_tokenizer *t = *out = TC_NEW(arena, tc_sam3_tokenizer, 1);
    if (t) t->merges = TC_NEW(arena, merge, wanted);
    if (!t || !t->merges) return tc_out_of_memory(err);
    tc_path path;
    tc_file file;
    TC_TRY(tc_weights_beside(weights, "merges.txt", &path, err));
    TC_TRY_IN(tc_file_map(path.text, TIERCEL_BAD_MODEL, &file, err), err,
              "the tokenizer needs the release's merges.txt beside the weights");
    json_t *ids = json_object();
    const tc_status status = read_merges(t, ids, file, wanted, err);
    json_decref(ids);
    tc_file_unmap(&file);
    if (status != TIERCEL_OK) tc_error_prefix(err, "%s", path.text);
    return status;
}

/* ---- Encoding */

static bool is_symbol(int32_t c) { return c != ' ' && !tc_sam3_is_letter(c) && !tc_sam3_is_number(c); }

/* An English ending such as 's, a run of letters, one digit, or a run of anything else. */
static int word_length(const int32_t *text, int count) {
    static const char *const endings[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (int i = 0; i < TC_COUNT(endings); i++) {
        int length = 0;
        while (length < count && endings[i][length] && endings[i][length] == text[length]) length++;
        if (!endings[i][length]) return length;
    }
    if (tc_sam3_is_number(text[0])) return 1;
    bool (*const belongs)(int32_t) = tc_sam3_is_letter(text[0]) ? tc_sam3_is_letter : is_symbol;
    int length = 1;
    while (length < count && belongs(text[length])) length++;
    return length;
}

static const merge *first_merge(const tc_sam3_tokenizer *t, const int32_t *ids, int count) {
    const merge *first = NULL;
    for (int i = 0; i + 1 < count; i++) {
        const merge *found = bsearch(&(merge){ids[i], ids[i + 1]}, t->merges, t->merge_count, sizeof(merge), by_pair);
        if (found && (!first || found->merged < first->merged)) first = found;
    }
    return first;
}

/* `ids` needs room for four for each code point. Returns how many are left once they are merged. */
static int encode_word(const tc_sam3_tokenizer *t, const int32_t *word, int length, int32_t *ids) {
    int count = 0;
    for (int i = 0; i < length; i++) {
        uint8_t bytes[4];
        const ptrdiff_t size = utf8proc_encode_char(word[i], bytes);
        for (int k = 0; k < size; k++)
            ids[count++] = t->byte_ids[bytes[k]] + (i == length - 1 && k == size - 1) * WORD_END;
    }
    for (const merge *m; (m = first_merge(t, ids, count));) {
        int kept = 0;
        for (int i = 0; i < count; i++) {
            const bool merges = i + 1 < count && ids[i] == m->left && ids[i + 1] == m->right;
            ids[kept++] = merges ? m->merged : ids[i];
            i += merges;
        }
        count = kept;
    }
    return count;
}

static int encode(const tc_sam3_tokenizer *t, const tc_sam3_text *text, int32_t *ids) {
    int count = 0;
    for (int at = 0, length; at < text->count; at += length) {
        length = text->at[at] == ' ' ? 1 : word_length(text->at + at, text->count - at);
        if (text->at[at] != ' ') count += encode_word(t, text->at + at, length, ids + count);
    }
    return count;
}

tc_status tc_sam3_tokenize(const tc_sam3_tokenizer *tokenizer, const tiercel_prompt *prompt,
                           tc_sam3_reference reference, int context, int32_t *ids, int *count, tc_error *err) {
    static const int32_t visual[] = {'v', 'i', 's', 'u', 'a', 'l'};
    tc_sam3_text text;
    int32_t words[4 * TC_COUNT(text.at)];
    TC_TRY(tc_sam3_clean(prompt->text, reference, &text, err));
    int length = encode(tokenizer, &text, words);
    if (!length && prompt->box_count) length = encode_word(tokenizer, visual, TC_COUNT(visual), words);
    if (!length) return tc_fail(err, TIERCEL_BAD_INPUT, "the prompt is empty; give a phrase, example boxes, or both");
    if (length > context - MARKS) {
        return tc_fail(err, TIERCEL_BAD_INPUT,
                       "the prompt is too long: it has %d tokens, and the limit is %d; give a short noun phrase",
                       length, context - MARKS);
    }
    ids[0] = FIRST_MERGED + tokenizer->merge_count;
    memcpy(ids + 1, words, length * sizeof *ids);
    ids[length + 1] = ids[0] + 1;
    *count = length + MARKS;
    return TIERCEL_OK;
}
