/* Takes a variable through the translations of variable.h, in their order. */
#pragma once

#include "zarrfs/cf/values/survey.h"
#include "zarrfs/cf/variable.h"

/* Whether the survey has to summarise the array, or to sample it, before it is translated. */
bool zf_needs_survey(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options);
bool zf_needs_sample(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options);

/* Sets the type and encoding, and adjusts the attributes. False if netCDF cannot hold the array. */
bool zf_translate(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey);
