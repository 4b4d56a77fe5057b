/* Whether a part of a dataset has been written: whether a sample of its chunks holds any value. */
#pragma once

#include "zarrfs/select/uses.h"

#define ZF_MOST_PINS 3

/* One index of a dimension, both as they are stored. */
typedef struct {
	const char *dimension; /* NULL for no pin */
	uint64_t index;
} ZfPin;

typedef struct {
	ZfPin pins[ZF_MOST_PINS];
} ZfPins;

/* For a position of a part of an axis. */
ZfPin zf_pin_at(const ZfArray *axis, uint64_t position);

/* The owner sets the first two. After an error, nothing is found to be written. */
typedef struct {
	GPtrArray *variables; /* stored arrays; at least one */
	const ZfValues *values;
	size_t best; /* the sample that last had a value */
	GError *error;
} ZfProbe;

/* The stored arrays behind the data among these uses: all, or those with the most dimensions. */
GPtrArray *zf_probed_variables(const ZfDataset *subset, const GArray *uses, bool takes_all);

/* These two go by the best sample alone. */
void zf_probe_prefetch(const ZfProbe *probe, const ZfPins *pins);
bool zf_probe_glance(ZfProbe *probe, const ZfPins *pins);

/* Blocks, as a glance does. */
bool zf_probe_is_written(ZfProbe *probe, const ZfPins *pins);

/* Passes its error on. False if it had one. */
bool zf_probe_finish(ZfProbe *probe, GError **error);
