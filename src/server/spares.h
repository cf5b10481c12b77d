/* Memory for pixels, kept from one frame to the next: mapping and unmapping it would cost milliseconds a frame.
 * Any thread may take and give. */
#pragma once

#include <pthread.h>

enum { TC_MOST_SPARES = 32 };

typedef struct {
    pthread_mutex_t lock;
    struct {
        void *block;
        size_t size;
    } at[TC_MOST_SPARES]; /* the oldest first */
    int count;
    size_t total_size;
} tc_spares;

#define TC_NO_SPARES ((tc_spares){PTHREAD_MUTEX_INITIALIZER})

void *tc_spares_take(tc_spares *spares, size_t size);             /* Not zeroed. NULL without memory. */
void tc_spares_give(tc_spares *spares, void *block, size_t size); /* Accepts NULL. */
void tc_spares_release(tc_spares *spares);                        /* when no other thread uses them */
