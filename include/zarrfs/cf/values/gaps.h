/*
 * One finite `_FillValue` for all the gaps of a variable.
 *
 * CDO, NCO, NCL and GDAL each skip one value, and NCO and NCL neither NaN nor what lies outside a
 * valid range. A store may have all of these, and several marks.
 */
#pragma once

#include "zarrfs/cf/values/survey.h"
#include "zarrfs/cf/variable.h"

/*
 * After the type is settled. Times that have become doubles `are_converted`. False if the variable
 * has to be left out.
 */
bool zf_translate_gaps(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey,
                       bool are_converted);

void zf_remove_valid_range(ZfVariable *variable);
