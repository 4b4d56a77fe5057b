/* The header of a group, a dataset or a named type: its messages. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

typedef enum {
	ZF_DATASPACE = 1,
	ZF_LINK_INFO,
	ZF_DATATYPE,
	ZF_OLD_FILL,
	ZF_FILL,
	ZF_LINK,
	ZF_EXTERNAL_FILES,
	ZF_DATA_LAYOUT,
	ZF_FILTERS = 11,
	ZF_ATTRIBUTE,
	ZF_CONTINUATION = 16,
	ZF_SYMBOL_TABLE,
	ZF_ATTRIBUTE_INFO = 21,
	ZF_LAST_MESSAGE = 24,
} ZfMessageKind;

#define ZF_IS_SHARED 0x02 /* a flag of a message that only points to another */

typedef struct {
	ZfMessageKind kind;
	uint64_t flags, order; /* in which attributes were made, or 0 */
	ZfSlice body;
} ZfMessage;

/* A GArray of ZfMessage. */
GArray *zf_object_read(const ZfHdf5 *file, uint64_t address);

/* The body of the first message of a kind, even if it is shared; no bytes if there is none. */
ZfSlice zf_object_find(const ZfHdf5 *file, const GArray *object, ZfMessageKind kind);

/* The same, from the body of a shared message. */
ZfSlice zf_follow_shared(const ZfHdf5 *file, ZfSlice pointer, ZfMessageKind kind);
