/*
 * Times as every tool reads them: doubles of seconds or a coarser unit, from a plain date, in a
 * calendar that goes by its CF name, and with bounds in the units of their axis.
 */
#pragma once

#include "zarrfs/cf/time/time_plan.h"

/* Returns whether the variable has become doubles. Does nothing to one that holds no times. */
bool zf_translate_times(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey);

/* Blocks. Fails for an axis that the tools would misread, or that `--time-unit` cannot show. */
bool zf_check_times(const ZfVariable *variable, const ZfCfOptions *options, const ZfValues *values,
                    GError **error);
