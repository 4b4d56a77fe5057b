/* zarrfs-grib decodes GRIB messages for zarrfs, with ecCodes. It ends with its standard input. */
#include <unistd.h>

#include "zarrfs/grib/grid.h"
#include "zarrfs/grib/identity.h"
#include "zarrfs/grib/kerchunk.h"
#include "zarrfs/grib/message.h"

#define PATIENCE 120 /* seconds for one message */

static void *as_elements(double *values, const ZfGribRequest *request, ZfGribReply *reply)
{
	reply->count = values ? request->count : 0;
	for (size_t i = 0; i < reply->count && request->element_size == sizeof(float); i++)
		memcpy((char *)values + i * sizeof(float), &(float){ (float)values[i] },
		       sizeof(float));
	return values;
}

static void *as_text(const cJSON *json, const ZfGribRequest *request, ZfGribReply *reply,
                     GError **error)
{
	char *text = zf_json_print(json);

	if (strlen(text) <= request->count)
		reply->count = strlen(text);
	else
		zf_set_error(error, UNSUPPORTED, "the message's grid has too many rows or columns");
	return text;
}

static void *find_answer(const ZfGribRequest *request, const char *bytes, GHashTable *grids,
                         ZfGribReply *reply, GError **error)
{
	g_autoptr(codes_handle) message = zf_open_grib_field(request, bytes, error);

	if (message && request->question < ZF_GRIB_FIELD)
		return as_elements(zf_decode_for_kerchunk(message, request, error), request, reply);

	const ZfGribGrid *grid = message ? zf_grib_grid_find(grids, message, error) : NULL;

	if (!grid || !zf_identify_field(message, &reply->field, error))
		return NULL;
	reply->field.grid = grid->digest;
	if (request->question == ZF_GRIB_FIELD)
		return NULL;
	if (request->question > ZF_GRIB_GRID)
		return as_elements(zf_grib_grid_decode(grid, message, request, error), request,
		                   reply);

	g_autoptr(cJSON) names = request->question == ZF_GRIB_NAMES ? zf_name_field(message) : NULL;

	return as_text(names ?: grid->description, request, reply, error);
}

static bool answer(const ZfGribRequest *request, const char *bytes, GHashTable *grids)
{
	g_autoptr(GError) error = NULL;
	ZfGribReply reply = { 0 };
	g_autofree void *elements = find_answer(request, bytes, grids, &reply, &error);

	if (error)
		g_strlcpy(reply.failure, error->message, sizeof reply.failure);
	return fwrite(&reply, sizeof reply, 1, stdout) == 1 &&
	       (reply.count == 0 ||
	        fwrite(elements, request->element_size, reply.count, stdout) == reply.count) &&
	       fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
	g_autoptr(GHashTable) grids = zf_grib_grids_new();
	ZfGribRequest request;

	if (argc > 1 || isatty(STDIN_FILENO)) {
		fputs(ZF_GRIB_PROGRAM " is run by zarrfs, and is of no use by itself.\n", stderr);
		return 2;
	}
	while (fread(&request, sizeof request, 1, stdin) == 1) {
		g_autofree char *bytes = g_malloc(request.message_size);

		if (fread(bytes, request.message_size, 1, stdin) != 1)
			return 1;
		alarm(PATIENCE);
		if (!answer(&request, bytes, grids))
			return 1;
		alarm(0);
	}
	return 0;
}
