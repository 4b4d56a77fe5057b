/* Takes a variable through the translations of variable.h, in their order. */
#pragma once

#include "zarrfs/cf/values/survey.h"
#include "zarrfs/cf/variable.h"

/* Adds the array to those that the survey has to summarise or sample for its translation. */
void zf_list_surveyed(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options,
                      GPtrArray *summarised, GPtrArray *sampled);

/* Sets the type and encoding, and adjusts the attributes. False if netCDF cannot hold the array. */
bool zf_translate(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey);
