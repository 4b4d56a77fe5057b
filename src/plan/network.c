#include "zarrfs/plan/network.h"

#include "zarrfs/base/error.h"

char *zf_format_network(const ZfConditions *network)
{
	return g_strdup_printf("%.9g,%.9g,%.9g,%.9g", network->latency, network->stream_rate,
	                       network->link_rate, network->connect_seconds);
}

bool zf_parse_network(const char *text, ZfConditions *network, GError **error)
{
	double *fields[] = { &network->latency, &network->stream_rate, &network->link_rate,
		             &network->connect_seconds };
	char *rest = (char *)text;

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++, rest += *rest == ',') {
		*fields[i] = g_ascii_strtod(rest, &rest);
		if (!(*fields[i] >= (fields[i] == &network->connect_seconds ? 0 : 1e-9) &&
		      *fields[i] <= 1e15))
			return zf_fail(error, USAGE, "this is no measurement of a network");
	}
	return true;
}
