/* What a camera's name says of where it looks: CAM_BACK_LEFT, /camera/rear_left/image_raw, frontTele. */
#pragma once

#include <stdbool.h>

typedef enum { TC_FRONT = 1, TC_BACK = 2, TC_LEFT = 4, TC_RIGHT = 8, TC_NARROW = 16 } tc_direction_word;

/* Gives the set of the words above that the name has. */
unsigned tc_direction_of(const char *name);

/* The yaw is to the left of straight ahead, as on the rigs that the models were trained with. False if the words leave
 * it open: "left" alone may be one half of a stereo pair. */
bool tc_direction_yaw_deg(unsigned words, double *yaw);

/* The result is from 0 to 180. */
double tc_degrees_apart(double a, double b);
