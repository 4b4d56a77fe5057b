/* How the steps of a store follow from the date in its name, as a few stores show it. No I/O. */
#pragma once

#include "zarrfs/cf/time/named_date.h"

/* If the dates, which ascend, lie whole months apart: the fewest between two. Otherwise 0. */
int zf_months_apart(const ZfInstant *dates, size_t count, ZfCalendar calendar);

ZfInstant zf_months_later(ZfInstant date, int64_t months, ZfCalendar calendar);

/* A store's time is cut into *cells*, each of which has one step. */
typedef struct {
	ZfCalendar calendar;
	int period;     /* as zf_months_apart() gives it */
	int months;     /* of a cell, or 0 */
	ZfInstant step; /* its length otherwise */
	uint64_t count; /* of the cells; 0 if they fill the period */
} ZfTimeCells;

/* Where in its cell a step, or one of its bounds, lies. */
typedef struct {
	unsigned halves; /* of the cell's length */
	ZfInstant offset;
} ZfPosition;

/* One store's dates of one variable: `count` of them, each `stride` items after the last. */
typedef struct {
	ZfInstant named;
	const ZfInstant *dates;
	uint64_t count;
	size_t stride;
} ZfTimetable;

/* `cells` has its calendar and period. False if no rule explains all the timetables. */
bool zf_fit_cells(ZfTimeCells *cells, const ZfTimetable *samples, size_t count);
bool zf_fit_position(const ZfTimeCells *cells, const ZfTimetable *samples, size_t count,
                     ZfPosition *position);

/* 0 if the cells do not fit the period that begins at that date. */
uint64_t zf_count_cells(const ZfTimeCells *cells, ZfInstant named);
ZfInstant zf_date_in_cell(const ZfTimeCells *cells, ZfPosition position, ZfInstant named,
                          uint64_t cell);
