#include "drives/series.h"

#include <math.h>
#include <stdlib.h>

#include "base/sorting.h"

int64_t tc_time_after(int64_t time_ns, double seconds) {
    return llroundl(fminl(fmaxl(time_ns + seconds * 1e9L, -9e18L), 9e18L));
}

static int compare_stamps(const void *first, const void *second) {
    const tc_stamp *a = first, *b = second;
    if (a->time_ns != b->time_ns) return a->time_ns < b->time_ns ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void tc_series_sort(tc_series series) {
    if (series.count) qsort(series.items, series.count, series.item_size, compare_stamps);
}

int tc_series_nearest(tc_series series, int64_t time_ns) {
    int low = 0, high = series.count - 1;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        *(tc_series_at(series, middle)->time_ns <= time_ns ? &low : &high) = middle;
    }
    const double since = tc_seconds_between(tc_series_at(series, low)->time_ns, time_ns);
    return tc_seconds_between(time_ns, tc_series_at(series, high)->time_ns) < since ? high : low;
}

double tc_cautious_median(double *numbers, int count) {
    tc_sort_numbers(numbers, count);
    const double low = numbers[(count - 1) / 2], high = numbers[count / 2];
    return fabs(low) <= fabs(high) ? low : high;
}
