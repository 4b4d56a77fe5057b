/* One GRIB file, and the reading of it. Any thread may call in. Calls may block. */
#pragma once

#include "zarrfs/container/file.h"
#include "zarrfs/format/grib/messages.h"
#include "zarrfs/store/roots.h"

typedef struct {
	const char *address;
	uint32_t number, label;
	int64_t run, lead; /* that its name gives; or ZF_UNTOLD */

	/* Each is set once. The first is, on opening, before any field is known. */
	ZfContainerFile *_Atomic opened;
	GBytes *_Atomic inventory; /* if it has been scanned, which costs too much to do twice */
	atomic_bool has_stale_index;
	atomic_bool is_settled; /* any change of it would show in its version */
} ZfGribFile;

void zf_grib_file_clear(ZfGribFile *file);

/* Keeps the store, or frees it. Fails if the answer is of another version than an earlier one. */
bool zf_grib_file_take(ZfGribFile *file, ZfStore *store, const ZfFetched *answer, GError **error);

/* Downloads at least `appetite` bytes whenever it lacks some. */
typedef struct {
	ZfGribSource source;
	const ZfContainerFile *file;
	uint64_t appetite;
	const atomic_bool *is_unwanted; /* or NULL */
	GBytes *window;                 /* or NULL */
	uint64_t offset;                /* of that */
} ZfGribWindow;

ZfGribWindow zf_grib_window(const ZfContainerFile *file, uint64_t appetite,
                            const atomic_bool *is_unwanted);
void zf_grib_window_clear(ZfGribWindow *window);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfGribWindow, zf_grib_window_clear)
