/*
 * Times as every tool reads them: seconds or a coarser unit, no 64-bit integers, and bounds in the
 * units of their axis.
 */
#pragma once

#include "zarrfs/cf/survey.h"
#include "zarrfs/cf/variable.h"

/* Whether it holds times whose translation depends on their values. */
bool zf_times_need_survey(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options);

/* Returns whether the variable has become doubles. Does nothing to one that holds no times. */
bool zf_translate_times(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey);

/* Removes the attributes that a change of unit would leave untrue. */
void zf_remove_ranges(ZfVariable *variable);

/* Blocks. Fails if `--time-unit` cannot be applied to the variable. */
bool zf_check_time_unit(const ZfVariable *variable, const ZfCfOptions *options,
                        const ZfValues *values, GError **error);
