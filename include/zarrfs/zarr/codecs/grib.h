/*
 * What zarrfs and the program zarrfs-grib say to each other, over the latter's standard input and
 * output. ecCodes may abort on a damaged message, so it runs in a process of its own.
 */
#pragma once

#include <stdint.h>

#define ZF_GRIB_PROGRAM "zarrfs-grib"

/* The message follows it. */
typedef struct {
	uint64_t message_size, count;
	uint32_t element_size; /* of a float or a double */
	enum { ZF_GRIB_VALUES, ZF_GRIB_LATITUDES, ZF_GRIB_LONGITUDES } field;
	uint32_t puts_north_first, starts_at_date_line;
	char variable[64]; /* tells the fields of one message apart */
} ZfGribRequest;

/* If the text is empty, the elements follow it. */
typedef struct {
	char failure[256];
} ZfGribReply;
