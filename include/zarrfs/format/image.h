/*
 * An *image* is the blocks of a file that have been downloaded so far. No I/O.
 *
 * A scanner makes a *pass* over it, as if it had the whole file. What it asks for in vain reads as
 * empty and is noted, so one pass finds all the blocks that can be known to be needed. Those are
 * downloaded together, and the pass is made again until it lacks nothing. Only that pass counts.
 *
 * So a scanner returns no errors. The first fault that it reports while nothing is lacking stays in
 * the image, and from then on all reads as empty. One thread at a time may call in.
 */
#pragma once

#include "zarrfs/base/error.h"
#include "zarrfs/zarr/codec.h"

#define ZF_IMAGE_BLOCK 4096

typedef struct ZfImage ZfImage;

ZfImage *zf_image_new(uint64_t file_size, ZfMemory *memory);
void zf_image_free(ZfImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfImage, zf_image_free)

uint64_t zf_image_size(const ZfImage *image);
ZfMemory *zf_image_memory(const ZfImage *image);

/* The bytes begin with a block, and end with one or with the file. */
void zf_image_add(ZfImage *image, uint64_t offset, GBytes *bytes);

/* Returns what it has made of the file, or NULL. */
typedef GBytes *ZfScanner(ZfImage *image, const void *subject);

/* Gives the scanner's result; or an error; or else adds the ZfSpans to download to `lacking`. */
GBytes *zf_image_pass(ZfImage *image, ZfScanner *scanner, const void *subject, GArray *lacking,
                      GError **error);

/* The rest is for scanners. */

typedef enum {
	ZF_WITH_NEIGHBOURS, /* as at first, since headers tend to lie together */
	ZF_ALONE,
	ZF_IF_AT_HAND, /* what is lacking is only counted, and not downloaded */
} ZfAppetite;

/* Returns the one before. */
ZfAppetite zf_image_set_appetite(ZfImage *image, ZfAppetite appetite);

/* The reads of this pass that have been in vain. */
uint64_t zf_image_misses(const ZfImage *image);

void zf_image_fail(ZfImage *image, ZfErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define zf_image_damaged(image, what) \
	zf_image_fail(image, ZF_ERROR_INVALID, "the file is damaged: " what)
bool zf_image_has_failed(const ZfImage *image);

/* Counts memory or work that the file asks for. False past the limit, or after a fault. */
bool zf_image_spend(ZfImage *image, uint64_t count, uint64_t each);

/* Bytes that are taken from the front. They last until the pass ends. */
typedef struct {
	ZfImage *image;
	const char *at; /* NULL if they are lacking, or after a fault */
	uint64_t left;
} ZfSlice;

ZfSlice zf_image_get(ZfImage *image, uint64_t offset, uint64_t size);

/* The same, but it may end early with the file. */
ZfSlice zf_image_get_up_to(ZfImage *image, uint64_t offset, uint64_t most);

/* It is a fault to take more than is left. A number is then 0. */
ZfSlice zf_take(ZfSlice *slice, uint64_t size);
uint64_t zf_take_le(ZfSlice *slice, size_t size);
uint64_t zf_take_be(ZfSlice *slice, size_t size);

/* Up to the first NUL, and made UTF-8. */
char *zf_slice_name(ZfSlice slice);
