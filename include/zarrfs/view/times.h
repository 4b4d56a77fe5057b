/*
 * Times in CF's terms: NumPy's time types get units, and
 * coordinates can change to a coarser unit.
 */
#pragma once

#include "zarrfs/view/model.h"

/* The CF name of the unit that `text` spells, such as "seconds" for "s"; NULL if there is none. */
const char *zf_time_unit(const char *text);

/* `coarser_unit` may be NULL. Does nothing to other variables. False if CF cannot say it. */
bool zf_express_time(ZfVariable *variable, const char *coarser_unit, const ZfNotes *notes,
                     const ZfNotes *warnings);

/* Whether the attributes of a variable whose unit was coarsened still mean what they did. */
bool zf_check_coarsening(const ZfVariable *variable, GError **error);
