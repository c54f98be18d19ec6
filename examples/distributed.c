/* A StarPU-MPI program whose column is dealt out to its ranks in chunks. Each rank computes the
 * means that it owns, and the first finds the greatest of those.
 *
 *     mpirun -n 1 ./distributed    # once on each host, for StarPU to calibrate
 *     mpirun -n 3 ./distributed
 */
#include <stdio.h>
#include <stdlib.h>

#include <starpu_mpi.h>
#include <windrow/windrow.h>

enum { CHUNKS = 6, CHUNK_ROWS = 100000, WIDTH = 1000 };

static int rank;
static int ranks;

/* Only the owner has memory for it. */
static starpu_data_handle_t distribute(double* memory, size_t rows, int owner) {
    static starpu_mpi_tag_t next_tag;
    starpu_data_handle_t handle = NULL;
    starpu_vector_data_register(&handle, owner == rank ? STARPU_MAIN_RAM : -1,
                                owner == rank ? (uintptr_t)memory : 0, rows, sizeof(double));
    starpu_mpi_data_register(handle, next_tag++, owner);
    return handle;
}

static void check(windrow_status status) {
    if (status != WINDROW_OK) {
        fprintf(stderr, "%s\n", windrow_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Every rank makes this call, as it would call starpu_mpi_task_insert. */
static void submit(const windrow_query* query, windrow_handles input, windrow_handles result) {
    const windrow_field field = {.name = "value", .type = WINDROW_F64};
    windrow_plan* plan = NULL;
    check(windrow_plan_create(&plan, query, &field, 1));
    check(windrow_submit(plan, &input, &result, NULL, NULL));
    windrow_plan_destroy(plan);
}

int main(int argc, char** argv) {
    static double values[CHUNKS][CHUNK_ROWS];
    static double means[CHUNKS][CHUNK_ROWS];
    double greatest = 0;
    if (starpu_mpi_init_conf(&argc, &argv, 1, MPI_COMM_WORLD, NULL) != 0) {
        return 1;
    }
    rank = starpu_mpi_world_rank();
    ranks = starpu_mpi_world_size();

    starpu_data_handle_t inputs[CHUNKS];
    starpu_data_handle_t results[CHUNKS];
    for (int chunk = 0; chunk < CHUNKS; ++chunk) {
        const int owner = chunk * ranks / CHUNKS;
        for (int i = 0; i < CHUNK_ROWS && owner == rank; ++i) {
            values[chunk][i] = chunk * CHUNK_ROWS + i;
        }
        inputs[chunk] = distribute(values[chunk], CHUNK_ROWS, owner);
        results[chunk] = distribute(means[chunk], CHUNK_ROWS, owner);
    }
    starpu_data_handle_t highest = distribute(&greatest, 1, 0);

    const windrow_handles column = {inputs, NULL, CHUNKS};
    const windrow_handles smooth = {results, NULL, CHUNKS};
    windrow_query query = WINDROW_QUERY_INIT;
    query.aggregates = "mean";
    query.window = WINDROW_ROLLING;
    query.width = WIDTH;
    submit(&query, column, smooth);
    query = (windrow_query)WINDROW_QUERY_INIT;
    query.aggregates = "max";
    submit(&query, smooth, (windrow_handles){&highest, NULL, 1});

    starpu_data_unregister(highest);
    int wrong = rank == 0 && greatest != CHUNKS * CHUNK_ROWS - (WIDTH + 1) / 2.0;
    for (int chunk = 0; chunk < CHUNKS; ++chunk) {
        starpu_data_unregister(inputs[chunk]);
        starpu_data_unregister(results[chunk]);
        for (int i = chunk == 0 ? WIDTH : 0; i < CHUNK_ROWS && chunk * ranks / CHUNKS == rank;
             ++i) {
            wrong += means[chunk][i] != values[chunk][i] - (WIDTH - 1) / 2.0;
        }
    }
    printf("rank %d of %d: %d wrong\n", rank, ranks, wrong);
    starpu_mpi_shutdown();
    return wrong != 0;
}
