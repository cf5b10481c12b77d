/* Sorting numbers, of which there is at least one and none is NaN. */
#pragma once

void tc_sort_numbers(double *numbers, int count);

/* Sorts the numbers. Of two in the middle, it gives the mean. */
double tc_median(double *numbers, int count);
