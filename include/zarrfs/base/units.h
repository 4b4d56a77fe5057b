/* Sizes and durations as people write them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "512M", "16MiB", "1.5 GB" or a count of bytes. All units are binary. */
bool zf_parse_size(const char *text, uint64_t *bytes, GError **error);

/* "500ms", "60s", "5m", "2h", "1d" or a count of seconds. */
bool zf_parse_duration(const char *text, uint64_t *microseconds, GError **error);

char *zf_format_size(uint64_t bytes);

/* Two or three digits in a fitting unit: "75 ms", "3.2 s", "14 min". */
char *zf_format_seconds(double seconds);

/* NaN, or a finite number in the range of a float. */
bool zf_parse_float(const char *text, double *value, GError **error);

bool zf_parse_yes_or_no(const char *text, bool *is_yes, GError **error);

/* One of two positive numbers, the lesser given first. */
bool zf_parse_either(const char *text, int one, int other, int *value, GError **error);
