/* The *fields* of a pattern, which tell of a store: {time:FORMAT}, {lead} and {NAME}. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Once a pattern has been read, each of these bytes stands in it for a wildcard. */
typedef enum {
	ZF_YEAR = 1,
	ZF_MONTH,
	ZF_DAY,
	ZF_DAY_OF_YEAR,
	ZF_HOUR,
	ZF_MINUTE,
	ZF_SECOND,
	ZF_LABEL,
	ZF_LEAD = 14, /* past the white space */
	ZF_INNER_LABEL,
} ZfPatternField;

#define ZF_LEAD_DIMENSION "lead"
#define ZF_FIELD_BYTES "\1\2\3\4\5\6\7\10\16\17"
#define ZF_MOST_LABELS 2

/* The date in a store's address, in a calendar that is not known yet. Starts as zeros: no date. */
typedef struct {
	uint16_t values[ZF_LABEL];
	uint8_t given; /* a bit for each of those */
	bool has_lead;
	uint32_t lead; /* in hours */
} ZfNamedDate;

static inline bool zf_date_has(const ZfNamedDate *date, ZfPatternField field)
{
	return date->given >> field & 1;
}

/* Which {NAME} a field is, or ZF_MOST_LABELS. */
static inline size_t zf_label_number(int field)
{
	return field == ZF_LABEL ? 0 : field == ZF_INNER_LABEL ? 1 : ZF_MOST_LABELS;
}

/* Whether a field begins here. */
bool zf_is_field(const char *text);

/* The pattern with a byte for each field. `names` gets each {NAME}, interned, or NULL. */
char *zf_fields_parse(const char *pattern, const char **names, GError **error);

/* How many digits it has, or 0 for the label. */
unsigned zf_field_digits(ZfPatternField field);

/* Fails if the number is out of range, or the date has another already. */
bool zf_date_set(ZfNamedDate *date, ZfPatternField field, unsigned number, GError **error);

/* Seconds, which only serve to order dates. The last of a date such as 2020-06 is that of June. */
int64_t zf_date_first(const ZfNamedDate *date);
int64_t zf_date_last(const ZfNamedDate *date);
