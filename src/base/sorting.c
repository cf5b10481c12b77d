#include "base/sorting.h"

#include <stdlib.h>

static int ascending(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void tc_sort_numbers(double *numbers, int count) { qsort(numbers, count, sizeof *numbers, ascending); }

double tc_median(double *numbers, int count) {
    tc_sort_numbers(numbers, count);
    return (numbers[(count - 1) / 2] + numbers[count / 2]) / 2;
}
