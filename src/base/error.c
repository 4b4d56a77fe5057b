#include "zarrfs/base/error.h"

GQuark zf_error_quark(void)
{
	return g_quark_from_static_string("zarrfs");
}
