/*
 * What the values of a store's arrays show, where their metadata does not settle a translation: a
 * summary of all that an axis has, or a sample of a larger array.
 *
 * It goes by the stored array, so that every selection of it is shown alike, and reads each once.
 * Any thread may call in.
 */
#pragma once

#include "zarrfs/cf/role.h"
#include "zarrfs/cf/values/values.h"

typedef struct ZfSurvey ZfSurvey;

typedef struct {
	const char *obstacle;       /* why the values are not known, or NULL */
	bool are_whole, are_halves; /* multiples of 1, and of 0.5 */
	ZfInstant divisor;          /* the greatest common one */
	ZfNumber least, most;       /* NaN if there are none */
} ZfSummary;

ZfSurvey *zf_survey_new(void);
void zf_survey_free(ZfSurvey *survey);

/* Blocks, unless the arrays are known. Fails only in a way that may pass. */
bool zf_survey_read(ZfSurvey *survey, const GPtrArray *summarised, const GPtrArray *sampled,
                    const ZfValues *values, GError **error);

ZfSummary zf_survey_get(ZfSurvey *survey, const ZfArray *array);

/* As sample.h gives it, and owned by the survey. NULL for a derived array, or a damaged one. */
const GArray *zf_survey_sample(ZfSurvey *survey, const ZfArray *array);
