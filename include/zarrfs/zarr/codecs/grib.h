/*
 * What zarrfs and the program zarrfs-grib say to each other, over the latter's standard input and
 * output. ecCodes may abort on a damaged message, so it runs in processes of its own.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ZF_GRIB_PROGRAM "zarrfs-grib"
#define ZF_GRIB_MOST_FIELDS 64 /* in one message */
#define ZF_NO_MEMBER (-1)

/* What tells one field from all others. */
typedef struct {
	uint64_t quantity; /* a digest of its parameter, statistic, type of level and the like */
	double levels[2];  /* the second is that of a layer's other side, or the same */
	int64_t run;       /* in seconds since 1970 */
	int64_t lead;      /* in seconds from there to its valid time */
	int64_t member;
	uint64_t grid; /* a digest */
	int64_t start; /* of the period of its statistic, as the lead counts */
} ZfGribField;

typedef enum {
	/* In the order that Kerchunk's codecs give. */
	ZF_GRIB_VALUES,
	ZF_GRIB_LATITUDES,
	ZF_GRIB_LONGITUDES,

	/* These fill in the reply's field. */
	ZF_GRIB_FIELD,
	ZF_GRIB_NAMES, /* JSON: grib/identity.h */
	ZF_GRIB_GRID,  /* JSON: grib/grid.h */
	ZF_GRIB_CELL_VALUES,
	ZF_GRIB_CELL_LATITUDES,
	ZF_GRIB_CELL_LONGITUDES,
} ZfGribQuestion;

/* The message follows it. */
typedef struct {
	uint64_t message_size;
	uint64_t count;        /* of elements; for text, the most */
	uint32_t element_size; /* of a float, a double or a character */
	ZfGribQuestion question;
	uint32_t number; /* of the field in its message */

	/* For Kerchunk's. */
	uint32_t puts_north_first, starts_at_date_line;
	char variable[68]; /* tells the fields of one message apart */
} ZfGribRequest;

/* The elements follow it. */
typedef struct {
	char failure[256]; /* or empty */
	ZfGribField field;
	uint64_t count;
} ZfGribReply;

bool zf_grib_check_installed(GError **error);

/* Blocks, also while each core has a helper at work. `out` has room for the request's count. */
bool zf_grib_ask(const ZfGribRequest *request, const char *message, ZfGribReply *reply, void *out,
                 GError **error);
