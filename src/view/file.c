#include "zarrfs/view/file.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

static void read_literal(const ZfRegion *region, uint64_t offset, size_t size, char *out,
                         GArray *outputs)
{
	memcpy(out, (const char *)region->source + offset, size);
}

ZfRegion zf_region_literal(uint64_t start, const void *bytes, size_t size)
{
	return (ZfRegion){ start, size, read_literal, bytes };
}

static void read_tiles(const ZfRegion *region, uint64_t offset, size_t size, char *out,
                       GArray *outputs)
{
	const ZfTiling *tiling = region->source;

	for (size_t part; size > 0; offset += part, out += part, size -= part) {
		uint64_t within = offset % region->stride;
		bool in_tile = within < tiling->tile_bytes;

		part = MIN(size, (in_tile ? tiling->tile_bytes : region->stride) - within);

		ZfRunOutput output = { { tiling, offset / region->stride, within, part }, out };

		if (in_tile)
			g_array_append_val(outputs, output);
		else
			memset(out, 0, part);
	}
}

ZfRegion zf_region_tiles(uint64_t start, const ZfTiling *tiling, uint64_t stride)
{
	uint64_t size = tiling->count ? (tiling->count - 1) * stride + tiling->tile_bytes : 0;

	return (ZfRegion){ start, size, read_tiles, tiling, stride };
}

/* Readahead is two windows of 128 KiB, or in newer kernels of the read's length up to 1 MiB. */
uint64_t zf_hole_after(uint64_t size)
{
	return size > ZF_MIB ? ZF_MOST_READAHEAD
	                     : MAX(zf_round_up(size, ZF_PAGE_SIZE), 256 * ZF_KIB);
}

/* The first region that ends after `offset`. There is one for any offset inside the file. */
static const ZfRegion *region_from(const ZfFile *file, uint64_t offset)
{
	const ZfRegion *regions = (const ZfRegion *)file->regions->data;
	size_t count = file->regions->len;
	size_t n = zf_last_up_to(&regions->start, sizeof *regions, count, offset);

	return &regions[offset < regions[n].start + regions[n].size ? n : MIN(n + 1, count - 1)];
}

static void read_file(const ZfView *view, uint64_t entry, uint64_t offset, size_t size, char *out,
                      GArray *outputs)
{
	for (size_t part; size > 0; offset += part, out += part, size -= part) {
		const ZfRegion *region = region_from((const ZfFile *)view, offset);

		if (offset < region->start) {
			part = MIN(size, region->start - offset);
			memset(out, 0, part);
		} else {
			part = MIN(size, region->start + region->size - offset);
			region->read(region, offset - region->start, part, out, outputs);
		}
	}
}

static uint64_t seek_in_file(const ZfView *view, uint64_t offset, bool hole)
{
	const ZfRegion *region = region_from((const ZfFile *)view, offset);
	const ZfTiling *tiling = region->stride ? region->source : NULL;

	if (offset < region->start)
		return hole ? offset : region->start;
	if (!tiling || tiling->tile_bytes == region->stride)
		return hole ? region->start + region->size : offset;

	uint64_t tile_start = offset - (offset - region->start) % region->stride;

	if (hole)
		return MAX(offset, tile_start + tiling->tile_bytes);
	return offset < tile_start + tiling->tile_bytes ? offset : tile_start + region->stride;
}

static ZfStat stat_file(const ZfView *view, uint64_t entry)
{
	const ZfFile *file = (const ZfFile *)view;

	return (ZfStat){ .size = file->size,
		         .allocated = file->allocated,
		         .reading = file->reading };
}

static uint64_t survey_file(const ZfView *view, GChecksum *checksum)
{
	const GArray *regions = ((const ZfFile *)view)->regions;
	uint64_t size = 0;

	for (guint i = 0; i < regions->len; i++) {
		const ZfRegion *region = &g_array_index(regions, ZfRegion, i);
		uint64_t place[] = { region->start, region->size, region->stride };

		size += region->read == read_literal ? region->size : 0;
		if (checksum)
			g_checksum_update(checksum, (const guchar *)place, sizeof place);
		if (checksum && region->read == read_literal)
			g_checksum_update(checksum, region->source, (gssize)region->size);
	}
	return size;
}

ZfFile *zf_file_new(void)
{
	static const ZfViewKind kind = { stat_file, read_file, seek_in_file, .survey = survey_file,
		                         .free = (void (*)(ZfView *))zf_file_free };
	ZfFile *file = g_new(ZfFile, 1);

	*file = (ZfFile){ { &kind },
		          g_array_new(false, false, sizeof(ZfRegion)),
		          g_ptr_array_new_with_free_func(g_free) };
	return file;
}

void zf_file_free(ZfFile *file)
{
	g_array_unref(file->regions);
	g_ptr_array_unref(file->owned);
	g_free(file);
}

void zf_file_append(ZfFile *file, ZfRegion region)
{
	const ZfTiling *tiling = region.stride ? region.source : NULL;

	if (region.size == 0)
		return;
	g_assert(region.start >= file->size);
	g_array_append_val(file->regions, region);
	file->size = region.start + region.size;
	file->allocated += tiling ? tiling->count * tiling->tile_bytes : region.size;
}

bool zf_fail_file_too_large(GError **error)
{
	return zf_fail(error, UNSUPPORTED, "the file would be past the limit of 8 EiB");
}

void *zf_file_own(ZfFile *file, void *memory)
{
	g_ptr_array_add(file->owned, memory);
	return memory;
}
