/*
 * CDO weights a mean by area only if latitude and longitude have their units in CF's spelling. They
 * get those if their names say what they are, and their values agree.
 */
#pragma once

#include "zarrfs/cf/survey.h"

/* Whether the survey has to sample the array first. */
bool zf_degrees_need_sample(const ZfArray *array, const ZfRole *role);

/* Each change gets a line. */
void zf_degrees_add_units(ZfDataset *subset, GHashTable *roles, ZfSurvey *survey, GPtrArray *notes,
                          GPtrArray *warnings);
