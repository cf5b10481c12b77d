#include "server/spares.h"

#include <string.h>

#include "base/memory.h"

enum { MOST_BYTES = 256 << 20 };

static void *remove_at(tc_spares *spares, int index) {
    void *block = spares->at[index].block;
    spares->total_size -= spares->at[index].size;
    memmove(spares->at + index, spares->at + index + 1, (--spares->count - index) * sizeof *spares->at);
    return block;
}

void *tc_spares_take(tc_spares *spares, size_t size) {
    pthread_mutex_lock(&spares->lock);
    int index = spares->count - 1;
    while (index >= 0 && spares->at[index].size != size) index--;
    void *block = index < 0 ? NULL : remove_at(spares, index);
    pthread_mutex_unlock(&spares->lock);
    return block ? block : tc_alloc(size, 1);
}

void tc_spares_give(tc_spares *spares, void *block, size_t size) {
    if (!block) return;
    pthread_mutex_lock(&spares->lock);
    if (spares->count == TC_MOST_SPARES) tc_free(remove_at(spares, 0));
    spares->at[spares->count].block = block;
    spares->at[spares->count++].size = size;
    spares->total_size += size;
    while (spares->total_size > MOST_BYTES) tc_free(remove_at(spares, 0));
    pthread_mutex_unlock(&spares->lock);
}

void tc_spares_release(tc_spares *spares) {
    while (spares->count) tc_free(remove_at(spares, 0));
}
