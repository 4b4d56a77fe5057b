/* Coordinates in memory, and what selections pick from them. */
#pragma once

#include "../array/made_array.h"
#include "zarrfs/select/coordinate.h"

/* `axis` is 'X' for longitudes, 'Y' for latitudes, and else 0. */
ZfCoordinate *new_axis(ZfType type, const double *values, size_t count, const char *attributes,
                       char axis);
ZfCoordinate *new_even_axis(ZfType type, double first, double step, size_t count,
                            const char *attributes, char axis);

/*
 * The indices that a term such as "x=1..5" or "x.month=2" picks, as in "0 1 2 ". One that is shown
 * a turn away reads "3-360 ". A refusal gives an empty text.
 */
char *picked(ZfCoordinate *coordinate, const char *term, bool is_nearest);

void assert_picks(ZfCoordinate *coordinate, const char *term, const char *expected);
void assert_nearest(ZfCoordinate *coordinate, const char *term, const char *expected);
