/* One run of a forecast archive, with its valid times in place of its lead times. */
#pragma once

#include "zarrfs/select/kinds.h"

/* The name of the last run that holds values. Unlike a date, it downloads data to be found. */
#define ZF_LATEST_RUN "latest"
