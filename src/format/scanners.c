#include "zarrfs/format/scanners.h"

#include "zarrfs/base/util.h"
#include "zarrfs/format/grib/messages.h"
#include "zarrfs/format/hdf5/file.h"

static bool is_netcdf3(const char *head, size_t size)
{
	return size >= 4 && memcmp(head, "CDF", 3) == 0 && head[3] < ' ';
}

static bool is_hdf5(const char *head, size_t size)
{
	for (size_t at = 0; at + strlen(ZF_HDF5_SIGNATURE) <= size; at = zf_hdf5_next_start(at))
		if (memcmp(head + at, ZF_HDF5_SIGNATURE, strlen(ZF_HDF5_SIGNATURE)) == 0)
			return true;
	return false;
}

static bool is_tiff(const char *head, size_t size)
{
	static const char *const marks[] = { "II*\0", "MM\0*", "II+\0", "MM\0+" };

	for (size_t i = 0; i < G_N_ELEMENTS(marks) && size >= 4; i++)
		if (memcmp(head, marks[i], 4) == 0)
			return true;
	return false;
}

/* NOAA's GRIB files have no suffix: gfs.t00z.pgrb2.0p25.f003. */
static const ZfFileFormat formats[] = {
	{ "netcdf3", "netCDF-3", "\\.(nc3|cdf)$", is_netcdf3, zf_scan_netcdf3 },
	{ "hdf5", "netCDF-4 or HDF5", "\\.(nc4?|netcdf|h5|hdf5?|he5)$", is_hdf5, zf_scan_hdf5 },
	{ "tiff", "TIFF", "\\.(tiff?|gtiff)$", is_tiff, zf_scan_tiff, .has_sidecars = true },
	{ "grib", "GRIB", "\\.(gri?b[12]?|gb2)$|\\.[ps]\\w*grb2?\\w*\\.([\\w.]*\\.)?(f\\d+|anl)$",
	  zf_is_grib },
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares with them */
#define EACH_FORMAT(format)                                                                  \
	for (const ZfFileFormat *format = formats; format < formats + G_N_ELEMENTS(formats); \
	     format++)
/* NOLINTEND(bugprone-macro-parentheses) */

const ZfFileFormat *zf_format_of_head(GBytes *head)
{
	EACH_FORMAT (format)
		if (format->is_shown_by(g_bytes_get_data(head, NULL), g_bytes_get_size(head)))
			return format;
	return NULL;
}

const ZfFileFormat *zf_format_named(const char *name)
{
	EACH_FORMAT (format)
		if (zf_is(name, format->name))
			return format;
	return NULL;
}

const ZfFileFormat *zf_format_by_name(const char *name)
{
	const char *last = strrchr(name, '/') ?: name;

	EACH_FORMAT (format)
		if (strchr(last, '.') && zf_matches(format->names, last))
			return format;
	return NULL;
}

bool zf_is_named_as_data_file(const char *name)
{
	return zf_format_by_name(name) != NULL;
}
