/* The frames that wait for one model. They are decoded, and then run, in the order in which they joined, so the next
 * ones are decoded while the first runs. Each is carried by a thread of its own. */
#pragma once

#include <pthread.h>

#include "tiercel.h"

typedef struct tc_turn {
    struct tc_turn *next;
    const tiercel_frame *frame; /* NULL until it is decoded */
} tc_turn;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    tc_turn *first;
} tc_line;

#define TC_EMPTY_LINE ((tc_line){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

void tc_line_join(tc_line *line, tc_turn *turn);

/* When this returns, no other turn is decoding. */
void tc_line_wait_to_decode(tc_line *line, const tc_turn *turn);

/* When this returns, no other turn is running. It gives the frame that will run next, if that is decoded already.
 * That one stays valid until this turn leaves. */
const tiercel_frame *tc_line_wait_to_run(tc_line *line, tc_turn *turn, const tiercel_frame *frame);

/* After its run, or at any time before it waits for one. */
void tc_line_leave(tc_line *line, const tc_turn *turn);
