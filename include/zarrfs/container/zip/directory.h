/* The list of entries at the end of a zip. */
#pragma once

#include "zarrfs/base/account.h"
#include "zarrfs/container/file.h"

#define ZF_ZIP_LOCAL_HEADER 30 /* bytes, before the name and the extra field */

enum { ZF_ZIP_STORED = 0, ZF_ZIP_DEFLATED = 8 };

typedef struct {
	const char *name;
	uint64_t offset, end; /* its local header and its data lie between these */
	uint64_t packed, size;
	_Atomic uint64_t data_offset; /* 0 until the local header has been read */
	uint32_t crc;
	uint16_t method;
	bool is_encrypted;
} ZfZipEntry;

/* Starts as zeros. */
typedef struct {
	GArray *entries; /* in order of name. Of a rewritten file only the last; no folders. */
	GStringChunk *names;
	size_t name_bytes;
} ZfZipDirectory;

/* Blocks. */
bool zf_zip_directory_read(ZfZipDirectory *directory, const ZfContainerFile *file, ZfCharge *charge,
                           GError **error);
void zf_zip_directory_clear(ZfZipDirectory *directory);

/* The first entry whose name is not before this one, or NULL. */
ZfZipEntry *zf_zip_seek(const ZfZipDirectory *directory, const char *name);

/* Sets the entry's `data_offset` from its local header. */
bool zf_zip_take_local_header(ZfZipEntry *entry, const char *header, GError **error);

/* From the bytes between the entry's `offset` and its `end`. Verifies the CRC. */
GBytes *zf_zip_unpack(ZfZipEntry *entry, GBytes *record, ZfMemory *memory, GError **error);
