#include "zarrfs/net/pace.h"

#include <math.h>

#define HANDSHAKE_SECONDS 0.003 /* of CPU, at both ends */
#define LEAST_BURST 16

uint64_t zf_connections_of_host(const ZfNetOptions *options, uint64_t connections)
{
	return options->shares_connections ? zf_div_up(connections, 2) : connections;
}

ZfPace zf_first_pace(const ZfNetOptions *options)
{
	return (ZfPace){
		.connections = zf_connections_of_host(options, options->connections),
		.window = UINT64_MAX,
		.request_size = options->request_size ? options->request_size : ZF_SMALLEST_REQUEST,
		.least_request = options->request_size ? 0 : ZF_SMALLEST_REQUEST,
	};
}

/* A connection then waits half of its time. Larger requests would keep a reader waiting longer. */
uint64_t zf_request_size_for(double bytes_per_latency)
{
	return zf_round_up(
	        (uint64_t)CLAMP(bytes_per_latency, ZF_SMALLEST_REQUEST, ZF_LARGEST_REQUEST),
	        ZF_MIB);
}

/* With c of them it takes c handshakes and requests / c turns, which is least at this root. */
double zf_connections_for_burst(double requests, double request_time)
{
	return MAX(sqrt(requests * request_time / HANDSHAKE_SECONDS), LEAST_BURST);
}

/* The recent requests are part of the burst, so connections are added for as long as it lasts. */
double zf_useful_connections(const ZfPace *pace, uint64_t waiting)
{
	return pace->spares_handshakes
	               ? zf_connections_for_burst(pace->recent_requests + (double)waiting,
	                                          pace->request_time)
	               : (double)pace->connections;
}

uint64_t zf_count_requests(const ZfPace *pace, uint64_t bytes)
{
	uint64_t count = zf_div_up(bytes, pace->request_size);

	return MAX(pace->least_request ? MIN(count, bytes / pace->least_request) : count, 1);
}
