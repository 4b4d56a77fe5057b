/* Each rank reads its share of variable "a" collectively, and the first prints the sum of all. */
#include <mpi.h>
#include <pnetcdf.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status)
{
	if (status == NC_NOERR)
		return;
	fprintf(stderr, "%s\n", ncmpi_strerror(status));
	MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
	int rank, ranks, file, variable, dimensions[3];
	MPI_Offset start[3] = { 0 }, count[3];
	long long own = 0, sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	check(ncmpi_open(MPI_COMM_WORLD, argv[1], NC_NOWRITE, MPI_INFO_NULL, &file));
	check(ncmpi_inq_varid(file, "a", &variable));
	check(ncmpi_inq_vardimid(file, variable, dimensions));
	for (int d = 0; d < 3; d++)
		check(ncmpi_inq_dimlen(file, dimensions[d], &count[d]));
	count[1] /= ranks;
	start[1] = rank * count[1];

	MPI_Offset size = count[0] * count[1] * count[2];
	int *values = malloc(size * sizeof *values);

	check(ncmpi_get_vara_int_all(file, variable, start, count, values));
	for (MPI_Offset i = 0; i < size; i++)
		own += values[i] * (i % 7 + rank); /* so that a value in the wrong place shows */
	MPI_Reduce(&own, &sum, 1, MPI_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%lld\n", sum);
	free(values);
	check(ncmpi_close(file));
	return MPI_Finalize();
}
