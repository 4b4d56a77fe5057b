/*
 * Whether the numbers of a latitude or longitude are degrees, radians or neither. The files and the
 * selections both go by this. It looks at a sample of the stored array and of its other half, so
 * that a small box of degrees does not come to look like radians.
 */
#pragma once

#include "zarrfs/cf/values/survey.h"

typedef enum {
	ZF_NO_ANGLES,
	ZF_INDICES, /* as far as can be told, since both count up from 0 */
	ZF_DEGREES,
	ZF_RADIANS,
	ZF_DEGREES_OR_RADIANS,
} ZfAngleUnit;

/* What its attributes say, whatever its values are. The last, if they say nothing. */
ZfAngleUnit zf_stated_angle_unit(const ZfArray *array);

/* The most degrees, either way, that a place can have in it. */
double zf_angle_limit(const ZfArray *array);

/* Adds the arrays that the survey has to sample for the next function. */
void zf_list_angle_samples(const ZfDataset *dataset, const ZfArray *array, GPtrArray *sampled);

/* Of an array of the dataset, or of the stored one, that is a latitude or longitude by its name. */
ZfAngleUnit zf_find_angle_unit(const ZfDataset *dataset, const ZfArray *array, ZfSurvey *survey);
