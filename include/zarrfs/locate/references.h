/*
 * A container that says where each object of an array lies: in the container itself, or in a range
 * of another file. Its references may be kept in *manifests*, which are loaded and cached as a
 * shard's index is. No I/O. Any thread may call in.
 */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/store/store.h"

#define ZF_WHOLE_FILE UINT64_MAX
#define ZF_MAX_MANIFEST_BYTES (2 * ZF_GIB - 1)

/* Starts as zeros, which say that there is no such object. */
typedef struct {
	GBytes *bytes; /* if it is inline */

	ZfStore *store;
	char *key;
	uint64_t offset, length; /* the length may be ZF_WHOLE_FILE, */
	uint64_t likely_size;    /* and then this may be known */
	bool is_immutable;       /* no other bytes ever get this key */
	bool is_optional;        /* a manifest that is not written if it would be empty */
	char *etag;              /* that the file must have, or NULL */
	int64_t not_after;       /* the time of its last change, or 0 */
	bool is_unchecked;       /* nothing but its date tells whether the file has changed */
	uint64_t file_size;      /* or 0; if it is known, that time is exact */

	/* Of a file that has been scanned: the version that it must still have. Borrowed. */
	const char *version;
	bool is_one_of_many;      /* in its container, so that a message has to name it */
	bool is_named_by_version; /* no other bytes ever get that version */

	/* The array's codecs do not describe the chunk, so only its reference can decode it. */
	bool is_odd;
	uint32_t skipped_filters;
	void *detail; /* the kind's own, or NULL; freed with g_free() */

	/* Of a manifest that holds only while a document has this version. Borrowed. */
	const char *layout_key, *layout_version;
} ZfReference;

void zf_reference_clear(ZfReference *reference);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfReference, zf_reference_clear)

typedef struct ZfReferences ZfReferences;

typedef struct {
	/* `manifest` is decoded, or NULL if the object has none. Errors do not name the object. */
	bool (*find)(ZfReferences *references, const ZfArray *array, uint64_t object,
	             GBytes *manifest, ZfReference *reference, GError **error);

	/* NULL for a kind that has all its references at hand. */
	void (*find_manifest)(ZfReferences *references, const ZfArray *array, uint64_t object,
	                      ZfReference *manifest);
	GBytes *(*decode_manifest)(const char *key, GBytes *stored, ZfMemory *memory,
	                           GError **error);

	/* NULL for a kind that has no odd chunks. */
	GBytes *(*decode_odd)(const ZfArray *array, const ZfReference *reference, GBytes *stored,
	                      ZfMemory *memory, GError **error);

	void (*free)(ZfReferences *references);
} ZfReferenceKind;

/* Each kind embeds it as its first member. It belongs to one generation. */
struct ZfReferences {
	const ZfReferenceKind *kind;
	int64_t written_at; /* in seconds since 1970, or 0 */

	GMutex lock;
	GHashTable *versions; /* a digest of each file that has been read, to one of its version */
	GHashTable *newer;    /* the same digests, to a ZfNewerFile */
};

/* A file that was modified after its references were written, and that they have no checksum of. */
typedef struct {
	char *key, *version;
	uint64_t size;
	int64_t modified;
	GHashTable *rechecks; /* for container/recheck.h; or NULL */
} ZfNewerFile;

/* That of a reference whose answer has been verified, or NULL. */
ZfNewerFile *zf_references_newer_locked(ZfReferences *references, const ZfReference *reference);

void zf_references_init(ZfReferences *references, const ZfReferenceKind *kind);
void zf_references_free(ZfReferences *references);

/*
 * Checks what a store has answered against what the reference expects, and against the version that
 * this generation has read of the file before. Replaces the bytes with an error if they fail.
 */
void zf_references_verify(ZfReferences *references, const ZfReference *reference,
                          ZfFetched *fetched);

bool zf_fail_changed_since_scan(GError **error);

/* Whether this version has passed that check. */
bool zf_references_have_verified(ZfReferences *references, const ZfReference *reference,
                                 const char *version);
