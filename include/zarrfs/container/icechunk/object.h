/* What Icechunk's files have in common: their ids, and a header before a compressed FlatBuffer. */
#pragma once

#include "zarrfs/container/icechunk/flatbuffer.h"
#include "zarrfs/store/store.h"

#define ZF_ICECHUNK_ID_SIZE 12
#define ZF_ICECHUNK_NODE_ID_SIZE 8

typedef struct {
	char text[21];
} ZfIcechunkId;

ZfIcechunkId zf_icechunk_id(const char *bytes);

/* In either case of letters. False if the text is no id. */
bool zf_icechunk_parse_id(const char *text, ZfIcechunkId *id);

typedef enum {
	ZF_ICECHUNK_SNAPSHOT = 1,
	ZF_ICECHUNK_MANIFEST,
	ZF_ICECHUNK_REPO = 6
} ZfIcechunkType;

/* Gives the FlatBuffer. */
GBytes *zf_icechunk_unpack(GBytes *file, ZfIcechunkType type, ZfMemory *memory, GError **error);

/* Fails if the buffer is damaged. */
bool zf_icechunk_check(const ZfFlat *flat, GError **error);
