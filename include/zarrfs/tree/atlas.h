/*
 * The places that are in use, by number and by path. Any thread may call in.
 *
 * A place is held by the kernel's inodes in it, by the places below it and by handles; the current
 * generation's top is held by the atlas itself.
 */
#pragma once

#include "zarrfs/tree/place.h"

typedef struct ZfAtlas ZfAtlas;

ZfAtlas *zf_atlas_new(ZfMemory *memory);

/* Frees every place, held or not. */
void zf_atlas_free(ZfAtlas *atlas);

/* Fails while the places take more than their share of memory. */
bool zf_atlas_check_room(ZfAtlas *atlas, GError **error);

typedef struct {
	uint64_t folder;
	char *name;
} ZfName;

/* The oldest places, for the kernel to forget long before there is no room; a list of ZfName. */
GPtrArray *zf_atlas_surplus(ZfAtlas *atlas);

/* These return a place that is held once more, or NULL. Number 0 is the current top. */
ZfPlace *zf_atlas_hold(ZfAtlas *atlas, uint64_t number);
ZfPlace *zf_atlas_find(ZfAtlas *atlas, const ZfPlace *parent, const char *path);

/* Takes the place. If another thread has added its twin meanwhile, that is returned. */
ZfPlace *zf_atlas_add(ZfAtlas *atlas, ZfPlace *place);

void zf_atlas_release(ZfAtlas *atlas, uint64_t number, uint64_t count);

/* Takes over the caller's hold. */
void zf_atlas_make_current(ZfAtlas *atlas, ZfPlace *top);

/* For one thread only. The first returns the places that nothing holds or can find any more. */
GPtrArray *zf_atlas_retire_unused(ZfAtlas *atlas);
void zf_atlas_discard(ZfAtlas *atlas, ZfPlace *retired);
