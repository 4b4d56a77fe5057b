/*
 * CDO weights a mean by area only if latitude and longitude have their units in CF's spelling. They
 * get those if their names say what they are, and angles.h finds that their values agree.
 */
#pragma once

#include "zarrfs/cf/values/survey.h"

/* Adds the arrays that the survey has to sample first. */
void zf_degrees_list_samples(const ZfDataset *subset, GHashTable *roles, GPtrArray *sampled);

/* Each change gets a line. */
void zf_degrees_add_units(ZfDataset *subset, GHashTable *roles, ZfSurvey *survey, GPtrArray *notes,
                          GPtrArray *warnings);
