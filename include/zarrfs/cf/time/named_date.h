/* The date in a store's name, in a calendar. */
#pragma once

#include "zarrfs/cf/time/calendar.h"
#include "zarrfs/store/fields.h"

/* False if the calendar has no such day. */
bool zf_named_instant(const ZfNamedDate *date, ZfCalendar calendar, ZfInstant *instant);
