/* The groups and arrays of a container, from the header that a scanner has made. */
#include "zarrfs/container/kinds.h"

#include "zarrfs/format/header.h"
#include "zarrfs/format/scanners.h"

cJSON *zf_container_take_header(ZfContainer *container, GBytes *text, GError **error)
{
	container->hierarchy = zf_hierarchy_new(container->charge);
	container->hierarchy->format = 2;

	cJSON *header =
	        zf_hierarchy_add_consolidated(container->hierarchy, "its header", text, error);

	if (!header)
		return NULL;

	const ZfFileFormat *format = zf_format_named(zf_json_get_string(header, "kind"));

	if (!format)
		return zf_fail_null(error, FAILED, "the kept copy of the file's header is damaged");
	container->kind = format->name;
	container->is_scanned = true;
	container->omitted = zf_json_get(header, "omitted");
	container->notes = zf_json_get(header, "notes");
	container->warning = g_strdup(zf_json_get_string(header, "warning"));
	return header;
}
