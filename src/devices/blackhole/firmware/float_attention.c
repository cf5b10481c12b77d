/* Attention runs in float32 on the RISC-V core. An item is one query of one head. */
#include "devices/blackhole/firmware/kernels.h"

typedef struct {
    uint32_t batch, head, query;
} place;

static tc_bh_address head_at(tc_bh_address first, place at, uint32_t token, uint32_t tokens, uint32_t pitch,
                             uint32_t depth) {
    return first + 4 * ((at.batch * tokens + token) * pitch + at.head * depth);
}

static void load_turned(const tc_bh_attention *p, tc_bh_address from, uint32_t token, float *row) {
    for (uint32_t c = 0; c < p->depth; c++) row[c] = load(from, c);
    for (uint32_t c = 0; p->turns != TC_BH_ABSENT && c < p->depth; c += 2) {
        const float cosine = load(p->turns, token * p->depth + c), sine = load(p->turns, token * p->depth + c + 1);
        const float even = row[c], odd = row[c + 1];
        row[c] = even * cosine - odd * sine;
        row[c + 1] = even * sine + odd * cosine;
    }
}

static float bias_of(const tc_bh_attention *p, place at, uint32_t key) {
    const uint32_t *step = p->bias_step, line = (at.batch * p->heads + at.head) * p->query_count + at.query;
    float bias = 0;
    if (p->bias != TC_BH_ABSENT)
        bias += load(p->bias, at.batch * step[0] + at.head * step[1] + at.query * step[2] + key * step[3]);
    if (p->row_bias != TC_BH_ABSENT) bias += load(p->row_bias, line * (p->key_count / p->columns) + key / p->columns);
    if (p->column_bias != TC_BH_ABSENT) bias += load(p->column_bias, line * p->columns + key % p->columns);
    return bias;
}

static void attend(const tc_bh_attention *p, place at) {
    float *query = workspace.rows[0], *scores = workspace.rows[1], *key = workspace.rows[2];
    const uint32_t seen = p->causal ? least(at.query + 1, p->key_count) : p->key_count;
    load_turned(p, head_at(p->queries, at, at.query, p->query_count, p->query_pitch, p->depth), at.query, query);
    for (uint32_t k = 0; k < seen; k++) {
        load_turned(p, head_at(p->keys, at, k, p->key_count, p->key_pitch, p->depth), k, key);
        float dot = 0;
        for (uint32_t c = 0; c < p->depth; c++) dot += query[c] * key[c];
        scores[k] = dot * p->scale + bias_of(p, at, k);
    }
    const float share = 1 / exponentiate(scores, seen, greatest(scores, seen), scores);
    float *sums = zeroed_row(p->value_depth);
    for (uint32_t k = 0; k < seen && !(p->guarded && is_nan(share)); k++)
        add_scaled(sums, scores[k] * share, head_at(p->values, at, k, p->key_count, p->value_pitch, p->value_depth),
                   p->value_depth);
    store_row(head_at(p->out, at, at.query, p->query_count, p->heads * p->value_depth, p->value_depth), sums,
              p->value_depth);
}

void attention(const tc_bh_job *job, uint32_t first, uint32_t end) {
    const tc_bh_attention *p = &job->attention;
    for (uint32_t item = first; item < end; item++) {
        uint32_t batch = item;
        const uint32_t query = take(&batch, p->query_count), head = take(&batch, p->heads);
        attend(p, (place){batch, head, query});
    }
}
