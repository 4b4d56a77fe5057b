/* What a Kerchunk set has for one key, in JSON or in Parquet. */
#pragma once

#include "zarrfs/locate/references.h"
#include "zarrfs/store/targets.h"

typedef struct {
	const char *url; /* or NULL, if the value is inline: */
	const char *bytes;
	uint64_t offset, length; /* the length may be ZF_WHOLE_FILE */
} ZfKerchunkValue;

/* Inline bytes are copied, and decoded if they start with "base64:". */
bool zf_kerchunk_resolve(const ZfKerchunkValue *value, ZfTargets *targets, ZfReference *reference,
                         GError **error);
