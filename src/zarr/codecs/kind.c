#include "zarrfs/zarr/codecs/kind.h"

bool zf_setup_compressor(ZfCodec *codec, const cJSON *settings, ZfForm *form, GError **error)
{
	zf_form_compress(form);
	return true;
}

bool zf_fail_corrupt(GError **error)
{
	return zf_fail(error, INVALID, "the data is corrupt, truncated or longer than the chunk");
}
