#include "server/line.h"

/* One runs, one is sent to the device, and one is decoded. The rest wait as files, which are far smaller. */
enum { MOST_DECODED = 3 };

void tc_line_join(tc_line *line, tc_turn *turn) {
    *turn = (tc_turn){0};
    pthread_mutex_lock(&line->lock);
    tc_turn **end = &line->first;
    while (*end) end = &(*end)->next;
    *end = turn;
    pthread_mutex_unlock(&line->lock);
}

static bool may_decode(const tc_line *line, const tc_turn *turn) {
    int ahead = 0;
    for (const tc_turn *other = line->first; other != turn; other = other->next) {
        if (!other->frame || ++ahead == MOST_DECODED) return false;
    }
    return true;
}

void tc_line_wait_to_decode(tc_line *line, const tc_turn *turn) {
    pthread_mutex_lock(&line->lock);
    while (!may_decode(line, turn)) pthread_cond_wait(&line->changed, &line->lock);
    pthread_mutex_unlock(&line->lock);
}

const tiercel_frame *tc_line_wait_to_run(tc_line *line, tc_turn *turn, const tiercel_frame *frame) {
    pthread_mutex_lock(&line->lock);
    turn->frame = frame;
    pthread_cond_broadcast(&line->changed);
    while (line->first != turn) pthread_cond_wait(&line->changed, &line->lock);
    const tiercel_frame *next = turn->next ? turn->next->frame : NULL;
    pthread_mutex_unlock(&line->lock);
    return next;
}

void tc_line_leave(tc_line *line, const tc_turn *turn) {
    pthread_mutex_lock(&line->lock);
    tc_turn **link = &line->first;
    while (*link != turn) link = &(*link)->next;
    *link = turn->next;
    pthread_cond_broadcast(&line->changed);
    pthread_mutex_unlock(&line->lock);
}
