#include "zarrfs/format/tiff/tags.h"

const void *zf_tiff_tag(TIFF *tiff, uint32_t tag, TIFFDataType type, uint32_t *count)
{
	const TIFFField *field = TIFFFindField(tiff, tag, type);
	void *elements = NULL;

	*count = 0;
	return field && TIFFFieldPassCount(field) && TIFFFieldReadCount(field) == TIFF_VARIABLE2 &&
	                       TIFFGetField(tiff, tag, count, &elements) && *count > 0
	               ? elements
	               : NULL;
}
