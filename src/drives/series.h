/* Anything that was recorded over time: a camera's images, or the samples of a pose. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t time_ns;     /* on its sender's clock */
    int64_t recorded_ns; /* on the recorder's */
    int64_t order;       /* how many messages the recording holds before it */
} tc_stamp;

/* A view of an array whose items each start with a tc_stamp. */
typedef struct {
    void *items;
    int count;
    size_t item_size;
} tc_series;

#define TC_SERIES(array, count) ((tc_series){array, count, sizeof *(array)})

static inline tc_stamp *tc_series_at(tc_series series, int index) {
    return (tc_stamp *)((char *)series.items + index * series.item_size);
}

/* This is safe for any two times, however far apart a damaged file puts them. */
static inline double tc_seconds_between(int64_t from_ns, int64_t to_ns) {
    return (double)((long double)to_ns - from_ns) / 1e9;
}

int64_t tc_time_after(int64_t time_ns, double seconds); /* Stops at the ends of the range. */

/* Sorts by time, and then by order. */
void tc_series_sort(tc_series series);

/* The series must be sorted, and not empty. Of two that are as near, it gives the earlier. */
int tc_series_nearest(tc_series series, int64_t time_ns);

/* Sorts the numbers, of which there is at least one. Of two in the middle, it gives the one nearer to zero. */
double tc_cautious_median(double *numbers, int count);
