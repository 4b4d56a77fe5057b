/* Runs a scanner over a file, and downloads at once all that each of its passes lacks. */
#pragma once

#include "zarrfs/container/file.h"
#include "zarrfs/format/image.h"

/* Most headers lie within so many of a file's first bytes. */
#define ZF_HEAD_SIZE (64 * ZF_KIB)

/* Borrows all until the scan has ended. */
typedef struct {
	const ZfContainerFile *file;
	GBytes *head; /* the file's first bytes, or NULL */
	ZfScanner *scanner;
	const void *subject;
	const atomic_bool *is_unwanted; /* or NULL */
} ZfScanSpec;

/* `done` gets the scanner's result as bytes of the file's version, never before this returns. */
void zf_scan_start(const ZfScanSpec *spec, ZfFetchDone *done, void *context);

/* Blocks. */
GBytes *zf_scan_now(const ZfScanSpec *spec, GError **error);
