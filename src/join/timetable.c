#include "zarrfs/join/timetable.h"

#define LAST_DAY_OF_ALL_MONTHS 28

static int64_t count_months(ZfDate date)
{
	return (int64_t)date.year * 12 + date.month - 1;
}

ZfInstant zf_months_later(ZfInstant date, int64_t months, ZfCalendar calendar)
{
	ZfDate day = zf_date_of(date, calendar);
	int64_t later = count_months(day) + months;

	return zf_midnight_of((ZfDate){ (int32_t)(later / 12), later % 12 + 1, day.day },
	                      calendar) +
	       (date - zf_midnight_of(day, calendar));
}

int zf_months_apart(const ZfInstant *dates, size_t count, ZfCalendar calendar)
{
	int fewest = 0;

	for (size_t i = 1; i < count; i++) {
		ZfDate before = zf_date_of(dates[i - 1], calendar);
		int months =
		        (int)(count_months(zf_date_of(dates[i], calendar)) - count_months(before));

		if (before.day > LAST_DAY_OF_ALL_MONTHS ||
		    zf_months_later(dates[i - 1], months, calendar) != dates[i])
			return 0;
		fewest = i == 1 ? months : MIN(fewest, months);
	}
	return fewest;
}

static ZfInstant length_of_period(const ZfTimeCells *cells, ZfInstant named)
{
	return zf_months_later(named, cells->period, cells->calendar) - named;
}

uint64_t zf_count_cells(const ZfTimeCells *cells, ZfInstant named)
{
	if (cells->count > 0)
		return cells->count;

	ZfInstant length = length_of_period(cells, named);

	return length % cells->step == 0 ? (uint64_t)(length / cells->step) : 0;
}

static ZfInstant start_of_cell(const ZfTimeCells *cells, ZfInstant named, uint64_t cell)
{
	return cells->months
	               ? zf_months_later(named, (int64_t)cell * cells->months, cells->calendar)
	               : named + cell * cells->step;
}

ZfInstant zf_date_in_cell(const ZfTimeCells *cells, ZfPosition position, ZfInstant named,
                          uint64_t cell)
{
	ZfInstant start = start_of_cell(cells, named, cell);
	ZfInstant length = position.halves ? start_of_cell(cells, named, cell + 1) - start : 0;

	return start + length * position.halves / 2 + position.offset;
}

static bool explains(const ZfTimeCells *cells, ZfPosition position, const ZfTimetable *sample)
{
	if (zf_count_cells(cells, sample->named) != sample->count)
		return false;
	for (uint64_t i = 0; i < sample->count; i++)
		if (zf_date_in_cell(cells, position, sample->named, i) !=
		    sample->dates[i * sample->stride])
			return false;
	return true;
}

bool zf_fit_position(const ZfTimeCells *cells, const ZfTimetable *samples, size_t count,
                     ZfPosition *position)
{
	for (unsigned halves = 0; halves <= (cells->months ? 2 : 0); halves++) {
		size_t explained = 0;

		*position = (ZfPosition){ .halves = halves };
		position->offset =
		        *samples->dates - zf_date_in_cell(cells, *position, samples->named, 0);
		while (explained < count && explains(cells, *position, &samples[explained]))
			explained++;
		if (explained == count)
			return true;
	}
	return false;
}

/* Days in a month's file; months in a year's, or one in its own; or always the same few steps. */
bool zf_fit_cells(ZfTimeCells *cells, const ZfTimetable *samples, size_t count)
{
	ZfTimeCells filling = *cells, monthly = *cells, fixed = *cells;
	ZfPosition position;

	filling.step = cells->period ? length_of_period(cells, samples->named) / samples->count : 0;
	monthly.months = cells->period % samples->count ? 0 : cells->period / (int)samples->count;
	fixed.step = samples->count > 1 ? samples->dates[samples->stride] - *samples->dates : 0;
	monthly.count = fixed.count = samples->count;

	const ZfTimeCells *choices[] = { filling.step > 0 ? &filling : NULL,
		                         monthly.months > 0 ? &monthly : NULL, &fixed };

	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
		if (choices[i] && zf_fit_position(choices[i], samples, count, &position)) {
			*cells = *choices[i];
			return true;
		}
	}
	return false;
}
