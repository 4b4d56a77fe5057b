/*
 * What the values of an axis have in common, which decides whether a coarser unit of time or
 * another type shows them exactly.
 *
 * It goes by the whole stored array, so that every selection of it is shown alike, and reads
 * each once. Any thread may call in.
 */
#pragma once

#include "zarrfs/cf/role.h"
#include "zarrfs/cf/values.h"

typedef struct ZfSurvey ZfSurvey;

typedef struct {
	const char *obstacle; /* why the values are not known, or NULL */
	bool are_whole;
	ZfInstant divisor;    /* the greatest common one */
	ZfNumber least, most; /* NaN if there are none */
} ZfSummary;

ZfSurvey *zf_survey_new(void);
void zf_survey_free(ZfSurvey *survey);

/* Blocks, unless the arrays are known. Fails only in a way that may pass. */
bool zf_survey_read(ZfSurvey *survey, const GPtrArray *arrays, const ZfValues *values,
                    GError **error);

ZfSummary zf_survey_get(ZfSurvey *survey, const ZfArray *array);
