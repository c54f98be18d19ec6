/* A rolling mean and maximum of a plain array, from a program that knows nothing of StarPU. */
#include <math.h>
#include <stdio.h>

#include <windrow/windrow.h>

enum { ROWS = 6 };

int main(void) {
    const double prices[ROWS] = {10, 11, 15, 1e30, 8, 9};
    double means[ROWS];
    double highs[ROWS];

    windrow_query query = WINDROW_QUERY_INIT;
    query.aggregates = "mean,max";
    query.window = WINDROW_ROLLING;
    query.width = 2;
    const windrow_field field = {"price", WINDROW_F64};
    const windrow_input input = {prices, NULL};
    const windrow_output results[] = {{means, NULL}, {highs, NULL}};

    windrow_plan* plan = NULL;
    if (windrow_plan_create(&plan, &query, &field, 1) != WINDROW_OK ||
        windrow_compute(plan, &input, ROWS, results, NULL, NULL) != WINDROW_OK) {
        fprintf(stderr, "%s\n", windrow_last_error());
        return 1;
    }
    windrow_plan_destroy(plan);

    for (int i = 0; i < ROWS; ++i) {
        printf("%g %g\n", means[i], highs[i]);
    }
    /* The first window is incomplete, and the spike leaves no trace in the last. */
    return isnan(means[0]) && means[2] == 13 && means[5] == 8.5 && highs[5] == 9 ? 0 : 1;
}
